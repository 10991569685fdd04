"""What a search varies: the fields that a model declares, as the user has changed them."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from absazoo.config import Choice, ModelConfig, Uniform
from absazoo.encoders.names import family_of
from absazoo.errors import UserError, unknown
from absazoo.experiments.plan import Plan, RunOptions
from absazoo.model import FittedModel
from absazoo.validation import validated

Params = dict[str, Any]
Space = dict[str, BaseDistribution]
Searched = Uniform | Choice

_RATE_FACTOR = 5  # a learning rate is searched this far either side of its recipe's
_GRID_POINTS = 5  # along a range that has no step
_MOST_GRID_POINTS = 10_000
_FORMS = "LOW:HIGH, LOW:HIGH:STEP, LOW:HIGH:log, or values with commas between"


def space_of(
    plan: Plan, fixed: Collection[str], changes: Mapping[str, Any]
) -> tuple[Space, Params]:
    """The declared fields that are free to vary, else the learning rates; then `changes`.

    A field that is left with one value is not searched, and is returned apart with that value.
    """
    config = plan.config
    declared = {
        name: mark
        for name, field in type(config).model_fields.items()
        for mark in field.metadata
        if isinstance(mark, Searched)
    }
    rates = _learning_rates(plan)
    settled = {*plan.entry.preset, *config.idle(plan.data.task)}
    free = {name: it for name, it in declared.items() if name not in settled}
    if not free:
        free = {name: it for name, it in rates.items() if name not in settled}
    searched = {name: it for name, it in free.items() if name not in fixed}
    for name, change in changes.items():
        _check_searchable(name, config)
        searched[name] = _understood(name, change, (rates | declared).get(name))
    order = [name for name in type(config).model_fields if name in searched]
    space = {name: _distribution(name, searched[name], config) for name in order}
    pinned = {name: _points(space.pop(name))[0] for name in order if space[name].single()}
    return space, pinned


def describe(values: BaseDistribution) -> str:
    """As `--space` takes it."""
    if isinstance(values, CategoricalDistribution):
        return ",".join(
            str(it).lower() if isinstance(it, bool) else str(it) for it in values.choices
        )
    low, high, step, log = _range(values)
    scale = ":log" if log else "" if step is None else f":{step}"
    return f"{low}:{high}{scale}"


def holds(values: BaseDistribution, value: Any) -> bool:
    if isinstance(values, CategoricalDistribution):
        return value in values.choices
    low, high, step, _ = _range(values)
    return _is_number(value) and low <= value <= high and _on_step(value, low, step)


def is_finite(space: Space) -> bool:
    return all(getattr(values, "step", 1) for values in space.values())


def tidy(values: BaseDistribution, value: Any) -> Any:
    """A sampled value without the digits that mean nothing, since people read and retype it."""
    if not isinstance(values, FloatDistribution):
        return value
    return min(max(_rounded(value, 12 if values.step else 4), values.low), values.high)


def grid_of(space: Space, seed: int) -> Iterator[Params]:
    """Every combination, shuffled so that a part of the grid is spread over the whole."""
    axes = [_points(values) for values in space.values()]
    if math.prod(map(len, axes)) > _MOST_GRID_POINTS:
        raise UserError(
            f"The grid has more than {_MOST_GRID_POINTS:,} points. Narrow it with --space or "
            "--set, or leave out --grid."
        )
    combinations = list(itertools.product(*axes))
    for index in np.random.default_rng(seed).permutation(len(combinations)):
        yield dict(zip(space, combinations[index], strict=True))


def _points(values: BaseDistribution) -> Sequence[Any]:
    if isinstance(values, CategoricalDistribution):
        return values.choices
    low, high, step, log = _range(values)
    count = _GRID_POINTS if log or step is None else round((high - low) / step) + 1
    count = min(count, _MOST_GRID_POINTS + 1)
    spaced = np.geomspace(low, high, count) if log else np.linspace(low, high, count)
    whole = isinstance(values, IntDistribution)
    return sorted({round(it) if whole else tidy(values, it) for it in spaced.tolist()})


def _learning_rates(plan: Plan) -> dict[str, Searched]:
    if issubclass(plan.entry.model, FittedModel):
        return {}
    rates = {"lr": plan.config.lr}
    if family_of(plan.config.encoder) not in ("vectors", "frozen"):
        rates["encoder_lr"] = plan.config.encoder_lr
    return {
        name: Uniform(_rounded(rate / _RATE_FACTOR, 4), _rounded(rate * _RATE_FACTOR, 4), log=True)
        for name, rate in rates.items()
    }


def _check_searchable(name: str, config: ModelConfig) -> None:
    if name == "monitor" or name in RunOptions.model_fields:
        raise UserError(f"{name} cannot be searched: all trials must share it. Set it instead.")
    if name not in type(config).model_fields:
        raise unknown("setting", name, type(config).model_fields)


def _understood(name: str, change: Any, declared: Searched | None) -> Searched:
    if isinstance(change, Searched):
        return change
    if isinstance(change, list):
        return Choice(*change)
    if isinstance(change, tuple):
        raise UserError(f'For {name}, give a list of values, or a range such as "1:4".')
    text = str(change)
    low, colon, rest = text.partition(":")
    if "," in text or not colon or _number(low) is None:
        words = [word.strip() for word in text.strip("[]").split(",")]
        return Choice(*(_typed(word.strip("\"'")) for word in words if word))
    high, _, scale = (part.strip() for part in rest.partition(":"))
    start, end, step = _number(low), _number(high), _number(scale)
    if start is None or end is None or (step is None and scale not in ("", "log")):
        raise UserError(f"Could not read the space {name}={text}. Write {_FORMS}.")
    if scale or not isinstance(declared, Uniform):
        return Uniform(start, end, log=scale == "log", step=step)
    fits = all(_on_step(it, declared.low, declared.step) for it in (start, end))
    return Uniform(start, end, declared.log and start > 0, declared.step if fits else None)


def _distribution(name: str, searched: Searched, config: ModelConfig) -> BaseDistribution:
    def legal(value: Any) -> Any:
        return getattr(validated(type(config), config.model_dump() | {name: value}), name)

    if isinstance(searched, Choice):
        if not searched.values:
            raise UserError(f"The space of {name} is empty. Write {_FORMS}.")
        return CategoricalDistribution(list(dict.fromkeys(map(legal, searched.values))))
    low, high, step = legal(searched.low), legal(searched.high), searched.step
    if not _is_number(low):
        raise UserError(
            f"{name} is not a number, so it has no range. List its values, with commas."
        )
    if low >= high:
        raise UserError(f"The range of {name} must rise, but it goes from {low} to {high}.")
    if searched.log and (low <= 0 or step):
        raise UserError(
            f"A log range must start above 0 and have no step; that of {name} does not."
        )
    if step is not None and not (step > 0 and _on_step(high, low, step)):
        raise UserError(f"Steps of {step} do not lead from {low} to {high}, the range of {name}.")
    if isinstance(low, float):
        return FloatDistribution(low, high, searched.log, step)
    if step is not None and step % 1:
        raise UserError(f"{name} is a whole number, so its step cannot be {step}.")
    return IntDistribution(low, high, searched.log, int(step or 1))


def _range(values: BaseDistribution) -> tuple[float, float, float | None, bool]:
    assert isinstance(values, FloatDistribution | IntDistribution)
    return values.low, values.high, values.step, values.log


def _on_step(value: float, origin: float, step: float | None) -> bool:
    return step is None or abs(math.remainder(value - origin, step)) < 1e-9 * step


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _typed(word: str) -> str | float:
    """Pydantic makes whole numbers and truth values of these, where a field wants them."""
    number = _number(word)
    return word if number is None else int(number) if number.is_integer() else number


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
