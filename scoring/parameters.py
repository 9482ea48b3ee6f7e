"""Item parameters in three conventions, converted exactly to and from α, β, γ and ψ.

ours   γ + (1 − γ − ψ) · logistic(α·θ − β)     alpha, beta, gamma, psi
mirt   g + (u − g) · logistic(a1·θ + d)        a1, d, g, u
catR   c + (d − c) · logistic(D·a·(θ − b))     a, b, c, d
"""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np

from ninthcell.scoring import tables
from ninthcell.scoring.errors import InputError, listing
from ninthcell.scoring.irt import Columns, Floats, Items
from ninthcell.scoring.lazy import pd
from ninthcell.scoring.tables import Source, Table, find_column, refuse_rows, source_name

PARAMETERS = ("alpha", "beta", "gamma", "psi")
ERRORS = ("alpha_sd", "beta_sd")

_CONVENTIONS = {
    "Ninthcell": PARAMETERS,
    "mirt": ("a1", "d", "g", "u"),
    "catR": ("a", "b", "c", "d"),
}
_ID_NAMES = ("item_id", "item", "id", "name", tables.ROW_NAMES)
_FAMILY_NAMES = ("family", "template", "item_family", "item")
_ALL_NAMES = tuple(dict.fromkeys(name for names in _CONVENTIONS.values() for name in names))
# Columns that would change the curve, were they not in a convention that we read.
_UNREAD = (
    *("guessing", "guess", "gussng", "pseudo_guessing", "lower_asymptote"),
    *("lapse", "slip", "inattention", "upper_asymptote"),
    "a2",
)
_LARGEST = 1e4


def read_parameters(source: Source, *, scaling: float = 1.0) -> pd.DataFrame:
    """A row for each item: `item_id`, `alpha`, `beta`, `gamma`, `psi`, then what else there is.

    `scaling` is the D that catR's `a` was estimated with, 1 or 1.702. `alpha_sd` and `beta_sd`
    mark predicted parameters. `family` names the template of which an item is a clone. Other
    columns follow under normalised names, as numbers where they hold only numbers.
    """
    return pd.DataFrame(parameter_columns(source, scaling=scaling))


def parameter_columns(source: Source, *, scaling: float = 1.0) -> Columns:
    """`read_parameters` without pandas."""
    table = tables.open_table(source, expect=_ID_NAMES + _ALL_NAMES, frame_name="the parameters")
    convention = _convention(table)
    if not len(table):
        raise InputError(f"{source_name(table)} has no items with parameters.")
    converged = find_column(table, "converged")
    if converged and not tables.booleans(table, converged, blank=True).all():
        raise InputError(
            f"{source_name(table)} comes from a fit that did not converge. Fit again, or delete "
            "its column converged to use it all the same."
        )
    id_column, ids = _ids(table)
    columns: Columns = {"item_id": ids}
    columns |= zip(PARAMETERS, _convert(table, convention, scaling), strict=True)
    for name in ERRORS:
        if column := find_column(table, name):
            columns[name] = errors = np.nan_to_num(tables.numbers(table, column, blank=True))
            refuse_rows(table, (errors < 0) | (errors > 10), column, "but it must be from 0 to 10.")
    for name, values in _features(table, id_column, ids).items():
        columns.setdefault(name, values)
    return columns


def with_features(parameters: pd.DataFrame, source: Source) -> pd.DataFrame:
    """`parameters` with the columns that only `source` has, such as `family`. It gives no curve."""
    table = tables.open_table(source, expect=_ID_NAMES + _FAMILY_NAMES, frame_name="the features")
    id_column, ids = _ids(table)
    features = pd.DataFrame(_features(table, id_column, ids), index=ids)
    wanted = parameters["item_id"]
    if len(lacking := wanted[~wanted.isin(ids)]):
        raise InputError(f"{source_name(table)} has no row for the items {listing(lacking)}.")
    return parameters.join(features.drop(columns=parameters.columns, errors="ignore"), "item_id")


def to_items(frame: pd.DataFrame | Columns) -> Items:
    """The items of a frame with `read_parameters`' columns."""
    given = {name: np.asarray(frame[name], float) for name in PARAMETERS + ERRORS if name in frame}
    return Items.of(**given, ids=tuple(map(str, frame["item_id"])))


def to_mirt(frame: pd.DataFrame) -> pd.DataFrame:
    """`item_id, a1, d, g, u`."""
    items = to_items(frame)
    columns = {"a1": items.alpha, "d": 0 - items.beta, "g": items.gamma, "u": 1 - items.psi}
    return pd.DataFrame({"item_id": items.ids, **columns})


def to_catr(frame: pd.DataFrame, *, scaling: float = 1.0) -> pd.DataFrame:
    """`item_id, a, b, c, d`, for catR's D = `scaling`. An item with no slope has no `b`."""
    items = to_items(frame)
    difficulty = items.beta / np.where(items.alpha == 0, np.nan, items.alpha)
    columns = {"a": items.alpha / scaling, "b": difficulty, "c": items.gamma, "d": 1 - items.psi}
    return pd.DataFrame({"item_id": items.ids, **columns})


def _ids(table: Table) -> tuple[str, list[str]]:
    column = tables.require_column(table, *_ID_NAMES)
    return column, tables.identifiers(table, column)


def _features(table: Table, id_column: str, ids: list[str]) -> Columns:
    """`family`, and every other column that is no part of the curve."""
    features: Columns = {}
    family = find_column(table.without(id_column), *_FAMILY_NAMES)
    if family:
        cells = zip(
            ids, tables.texts(table, family, blank=True), tables.blanks(table, family), strict=True
        )
        features["family"] = [item_id if blank else name for item_id, name, blank in cells]
    curve = (find_column(table, name) for name in _ALL_NAMES + ERRORS)
    for column in table.without(id_column, family, tables.ROW_NAMES, *curve).columns:
        features.setdefault(tables.normalise(column) or column, _other_column(table, column))
    return features


def _convention(table: Table) -> tuple[str, ...]:
    """The names that this table uses for slope, location, lower and upper asymptote."""
    source = source_name(table)
    present = [name for name in _ALL_NAMES if find_column(table, name)]
    # mirt's coef(IRTpars = TRUE) gives a difficulty beside its own names for the asymptotes.
    known = [*_CONVENTIONS.values(), ("a", "b", "g", "u")]
    fitting = [names for names in known if set(present) <= set(names)]
    complete = [names for names in fitting if set(names[:2]) <= set(present)]
    choices = "; ".join(f"{', '.join(names)} ({who})" for who, names in _CONVENTIONS.items())
    if not fitting:
        raise InputError(
            f"{source}: the columns {listing(present, 12)} belong to more than one convention, "
            "so an intercept could be taken for a difficulty. (d is mirt's intercept but catR's "
            f"upper asymptote.) Keep one set: {choices}."
        )
    if not complete:
        raise InputError(
            f"{source} needs a slope and a location from one convention: {choices}. "
            "d is mirt's intercept but catR's upper asymptote, so each needs its partner. "
            f"The columns are {listing(table.columns, 20)}."
        )
    if unread := find_column(table, *_UNREAD):
        raise InputError(
            f"{source}: {unread} looks like a parameter, but belongs to no convention for "
            f"right-or-wrong items on one dimension. Rename or remove it: {choices}."
        )
    return complete[0]


def _convert(table: Table, names: tuple[str, ...], scaling: float) -> list[Floats]:
    has_difficulty = names[1] == "b"
    if not (math.isfinite(scaling) and scaling > 0):
        raise InputError(f"D is {scaling}, but it must be positive: usually 1 or 1.702.")
    if scaling != 1 and not has_difficulty:
        raise InputError(
            f"{source_name(table)}: D applies only to the columns a and b. "
            f"{names[0]} and {names[1]} are always on the logistic metric, where D is 1."
        )

    def take(name: str, low: float, high: float, default: float = math.nan) -> Floats:
        column = find_column(table, name)
        if column is None:
            return np.full(len(table), default, dtype=np.float64)
        values = tables.numbers(table, column)
        outside = (values < low) | (values > high)
        refuse_rows(table, outside, column, f"but it must be from {low:g} to {high:g}.")
        return values

    alpha = scaling * take(names[0], -_LARGEST, _LARGEST)
    location = take(names[1], -_LARGEST, _LARGEST)
    beta = alpha * location if has_difficulty else location if names[1] == "beta" else 0 - location
    gamma = take(names[2], 0, 1, default=0)
    psi = take("psi", 0, 1, default=0) if names[3] == "psi" else 1 - take(names[3], 0, 1, default=1)
    if (crossed := gamma + psi >= 1).any():
        raise tables.row_error(
            table,
            int(crossed.argmax()),
            f"the lower asymptote ({names[2]}) is not below the upper one ({names[3]}).",
        )
    return [alpha, beta, gamma, psi]


def _other_column(table: Table, column: str) -> object:
    """Numbers, unless that would lose something: a code such as 007 stays text."""
    if not tables.matching(table, column, r"^(0\d|\d{16})").any():
        with suppress(InputError):
            values = tables.numbers(table, column, blank=True)
            whole = (values % 1 == 0).all() and (np.abs(values) < 2**53).all()
            return values.astype(np.int64) if whole else values
    return tables.texts(table, column, blank=True)
