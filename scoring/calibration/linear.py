"""Symmetric positive definite matrices."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from ninthcell.scoring.irt import Floats

# Below this size NumPy is as fast, and importing scipy.linalg would take longer than the fit.
_SMALL = 200
_LEAST_FOR_THREADS, _LEAST_WORTH_LIMITING = 1000, 10_000


def threads_for(size: int, responses: int) -> AbstractContextManager[object]:
    """On small matrices a second thread gains little, and on a busy machine it halves the speed."""
    if size >= _LEAST_FOR_THREADS or responses < _LEAST_WORTH_LIMITING:
        return nullcontext()
    threads: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return threads


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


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
