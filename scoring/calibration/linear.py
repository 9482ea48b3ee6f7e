"""Symmetric positive definite matrices."""

import numpy as np

from ninthcell.scoring.irt import Floats

# Below this size NumPy is as fast, and importing scipy.linalg would take longer than the fit.
_SMALL = 200


class Factor:
    """A Cholesky factorisation. Raises `LinAlgError` unless the matrix is positive definite."""

    def __init__(self, matrix: Floats) -> None:
        self._small = len(matrix) < _SMALL
        if self._small:
            self._matrix, self.lower = matrix, np.linalg.cholesky(matrix)
        else:
            from scipy.linalg import cholesky

            # The transpose is the same matrix, in the order that LAPACK reads.
            self.lower = cholesky(matrix.T, lower=True, check_finite=False)

    def solve(self, vector: Floats) -> Floats:
        if self._small:
            return np.asarray(np.linalg.solve(self._matrix, vector), float)
        from scipy.linalg import cho_solve

        return np.asarray(cho_solve((self.lower, True), vector, check_finite=False), float)

    def root(self) -> Floats:
        """The upper triangular R for which R·Rᵀ is the inverse."""
        if self._small:
            return np.triu(np.linalg.inv(self.lower.T))
        from scipy.linalg.lapack import dtrtri

        return np.asarray(dtrtri(self.lower, lower=1)[0].T, float)
