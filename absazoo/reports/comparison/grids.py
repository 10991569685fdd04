"""A comparison's tables as text, the same for the terminal, the page, Markdown and LaTeX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from absazoo.reports.comparison.results import METRICS, Pair, Published, Row, Table

_ABSENT = "-"


@dataclass(frozen=True)
class Column:
    title: str
    cells: list[str]
    numeric: bool = True
    detail: bool = False  # a narrow terminal may put it below the grid


class Grid:
    def __init__(self, *columns: Column) -> None:
        self.columns = columns
        self.header = [column.title for column in columns]
        self.rows = [list(row) for row in zip(*(column.cells for column in columns), strict=True)]


def summary(table: Table) -> list[tuple[Grid, list[str]]]:
    """The grids that every format shows, each with the remarks that belong to it."""
    found = [(leaderboard(table), notes(table) + failures(table))]
    if cited := sources(table):
        found.append((beside_published(table), cited))
    return found


def leaderboard(table: Table) -> Grid:
    rows = table.rows
    columns = [
        _models(rows),
        Column("Encoder", [short_encoder(row.encoder) for row in rows], False, detail=True),
        Column("Seeds", [_seeds(row) for row in rows], detail=True),
    ]
    for metric in table.metrics:
        intervals = [_interval(row, metric) for row in rows]
        is_first = metric == "accuracy"
        columns += [
            Column(METRICS[metric], [_score(row, metric) for row in rows]),
            Column(
                "95% interval" if is_first else f"{METRICS[metric]} interval",
                intervals,
                detail=not is_first,
            ),
        ]
    standing = [table.pair(row.name, rows[0].name, "accuracy") for row in rows]
    verdicts = [pair.verdict if pair else _ABSENT for pair in standing]
    return Grid(*columns, Column("Against the first", verdicts, numeric=False))


def costs(table: Table) -> Grid:
    rows = table.ranked

    def counts(title: str, field: str) -> Column:
        return Column(title, [f"{getattr(row, field):,.0f}" for row in rows])

    hardware = ["; ".join(dict.fromkeys(run.hardware for run in row.runs)) for row in rows]
    return Grid(
        _models(rows),
        counts("Trained parameters", "parameters"),
        counts("Training, sentences/s", "train_sentences_per_second"),
        counts("Prediction, sentences/s", "predict_sentences_per_second"),
        Column("Hardware", hardware, numeric=False),
    )


def beside_published(table: Table) -> Grid:
    found = [(row, row.published) for row in table.rows if row.published]

    def text(title: str, cell: Callable[[Row, Published], str]) -> Column:
        cells = [cell(row, published) for row, published in found]
        return Column(title, cells, numeric=False, detail=True)

    columns = [_models([row for row, _ in found])]
    for metric, title in METRICS.items():
        if any(metric in published.scores for _, published in found):
            columns += [
                Column(title, [_measured(table, row, it, metric) for row, it in found]),
                Column("Published", [_published(it, metric) for _, it in found]),
            ]
    columns += [
        text("Encoder", lambda row, _: short_encoder(row.encoder)),
        text("Published with", lambda _, published: published.encoder),
    ]
    if any(_note(published) for _, published in found):
        columns.append(text("Note", lambda _, published: _note(published)))
    return Grid(*columns)


def sources(table: Table) -> list[str]:
    """Where the published figures come from, and how they were measured."""
    names: dict[str, list[str]] = {}
    for row in table.rows:
        if row.published:
            source = f"{row.published.source}. {row.published.protocol}"
            names.setdefault(source, []).append(row.name)
    return [
        f"Published{'' if len(names) == 1 else ' for ' + ', '.join(models)}: {source}"
        for source, models in names.items()
    ]


def differences(pairs: Sequence[Pair]) -> Grid:
    return Grid(
        Column("Model", [pair.model for pair in pairs], numeric=False),
        Column("Against", [pair.other for pair in pairs], numeric=False),
        Column("Difference", [points(pair.difference) for pair in pairs]),
        Column("95% interval", [f"{points(it.low)} to {points(it.high)}" for it in pairs]),
        Column("p", [p_text(pair.p) for pair in pairs]),
        Column("p, corrected", [p_text(pair.p_holm) for pair in pairs]),
        Column("Verdict", [pair.verdict for pair in pairs], numeric=False),
    )


def cut(table: Table, name: str) -> Grid:
    rows = table.ranked
    parts = [
        Column(f"{part} ({size})", [percent(row.slices[name][part]) for row in rows])
        for part, size in table.slice_sizes[name].items()
    ]
    return Grid(_models(rows), *parts)


def finding(table: Table) -> Grid:
    """The models that also find the aspects."""
    rows = [row for row in table.ranked if "detection_f1" in row.other_scores]
    titles = {"detection_f1": "Detection F1", "end_to_end_f1": "End-to-end F1"}
    columns = [
        Column(title, [percent(row.other_scores[key]) for row in rows])
        for key, title in titles.items()
    ]
    return Grid(_models(rows), *columns)


def attention(table: Table) -> Grid:
    zeros = "sentiment_attention_zeros"
    rows = [row for row in table.ranked if zeros in row.other_scores]

    def deletion(title: str, key: str) -> Column:
        return Column(title, [percent(row.faithfulness.get(key)) for row in rows])

    return Grid(
        _models(rows),
        Column("Zero weights", [percent(row.other_scores[zeros]) for row in rows]),
        deletion("Confidence lost: attended", "attended_drop"),
        deletion("Confidence lost: random", "random_drop"),
        Column("Gap", [_gap(**row.faithfulness) if row.faithfulness else _ABSENT for row in rows]),
        deletion("Answers changed: attended", "attended_flips"),
        deletion("Answers changed: random", "random_flips"),
    )


def notes(table: Table) -> list[str]:
    """What a reader must know to trust the leaderboard."""
    found = []
    if table.trained_on_removed is not None:
        found.append(
            f"{table.trained_on_removed} test sentences were left out, "
            "as the models were trained or validated on them."
        )
    if table.unanswerable:
        found.append(
            f"{table.unanswerable} labels have a category or class absent from training, "
            "and count as wrong."
        )
    if table.split == "val":
        found.append("Epochs were chosen on this split, so its scores run a little high.")
    if any(len(row.runs) == 1 for row in table.rows):
        found.append(
            "With one seed, an interval counts only the test sample's variation, "
            "and no model is called better or worse."
        )
    elif any(pair.verdict == "needs more seeds" for pair in table.pairs):
        found.append("Needs more seeds: the runs differ, but are too few to speak for the models.")
    if any(row.adapted for row in table.rows):
        found.append("* Adapted: the model was published for the other task.")
    for row in table.rows:
        if row.tuned:
            values = ", ".join(f"{key} = {value}" for key, value in row.tuned.items())
            found.append(f"{row.name} was tuned to {values}.")
    return found


def failures(table: Table) -> list[str]:
    seeds: dict[tuple[str, str], list[str]] = {}
    for row in table.rows:
        for seed, error in row.failed.items():
            seeds.setdefault((row.name, error), []).append(str(seed))
    return [f"{name} failed with seed {', '.join(it)}: {why}" for (name, why), it in seeds.items()]


def percent(share: float | None) -> str:
    return _ABSENT if share is None else f"{100 * share:.1f}"


def points(difference: float) -> str:
    return f"{100 * difference:+z.1f}"


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def short_encoder(name: str) -> str:
    """Without its organisation or folder: `static:all-MiniLM-L6-v2`."""
    kind = next((it for it in ("static:", "frozen:") if name.startswith(it)), "")
    return kind + name.removeprefix(kind).rstrip("/").rpartition("/")[2]


def _models(rows: Sequence[Row]) -> Column:
    return Column("Model", [row.name + "*" * row.adapted for row in rows], numeric=False)


def _seeds(row: Row) -> str:
    done = len(row.runs)
    return f"{done} of {done + len(row.failed)}" if row.failed else str(done)


def _score(row: Row, metric: str) -> str:
    if not (score := row.estimates.get(metric)):
        return "failed"
    spread = "" if score.spread is None else f" ± {100 * score.spread:.2f}"
    return f"{100 * score.mean:.2f}{spread}"


def _interval(row: Row, metric: str) -> str:
    score = row.estimates.get(metric)
    return f"{percent(score.low)} to {percent(score.high)}" if score else _ABSENT


def _gap(attended_drop: float, random_drop: float, gap_error: float, **_: float) -> str:
    gap, margin = attended_drop - random_drop, 1.96 * gap_error
    return _with_interval(gap, gap - margin, gap + margin)


def _with_interval(difference: float, low: float, high: float) -> str:
    return f"{points(difference)} ({points(low)} to {points(high)})"


def _measured(table: Table, row: Row, published: Published, metric: str) -> str:
    if not published.relative_to or not row.runs:
        return _score(row, metric)
    pair = table.pair(row.name, published.relative_to, metric)
    return _with_interval(pair.difference, pair.low, pair.high) if pair else _ABSENT


def _published(published: Published, metric: str) -> str:
    if (score := published.scores.get(metric)) is None:
        return _ABSENT
    return points(score) if published.relative_to else f"{100 * score:.2f}"


def _note(published: Published) -> str:
    relative = f"Differences from {published.relative_to}. " if published.relative_to else ""
    return (relative + published.note).strip()
