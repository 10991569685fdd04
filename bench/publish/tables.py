"""Records and findings as Markdown tables."""

from collections.abc import Iterable, Sequence

from absazoo.evaluation.significance import Uncertain
from absazoo.reports.comparison.results import Estimate
from bench.pages import short_encoder, table
from bench.publish.claims import Finding
from bench.publish.records import Record, Row, Sheet

_OTHER_SCORES = {
    "macro_f1": "Macro-F1",
    "detection_f1": "Detection F1",
    "end_to_end_f1": "End-to-end F1",
}
_TOP_ROWS = 5


def record_table(record: Record) -> str:
    """With the commands that made it."""
    commands = dict.fromkeys(run.command for sheet in record for run in sheet.runs)
    scores = _ranking(record[0]) if len(record) == 1 else _by_dataset(record)
    return scores + "\n" + "".join(f"    {command}\n" for command in commands)


def top_table(record: Record) -> str:
    """The best models, the best on word vectors, and the baselines that have no encoder."""
    [sheet] = record
    rows = list(sheet.rows.values())
    on_vectors = [row for row in rows if encoder_of(row) == "word vectors"]
    shown = rows[:_TOP_ROWS] + on_vectors[:1] + [row for row in rows if encoder_of(row) == "none"]
    return _table(
        {"Rank": rank} | _identity(row) | _accuracy(row)
        for rank, row in enumerate(rows, 1)
        if row in shown
    )


def findings_table(findings: Sequence[Finding], with_verdicts: bool) -> str:
    lines = []
    for it in findings:
        row, rival = it.pairs[0]
        encoders = dict.fromkeys(map(encoder_of, (row, rival)))
        data = f"{len(it.pairs)} datasets" if it.pairs[1:] else f"`{row.labels.dataset}`"
        says = it.claim.says + f"; the best is `{rival.first.name}`" * (len(it.claim.beats) > 1)
        lines.append(
            {
                "Claim" if with_verdicts else "Comparison": says,
                "Data": data,
                "Encoder": ", ".join(encoders),
                "Seeds": it.seeds,
                "Published gain": "" if it.published is None else f"{100 * it.published:+z.1f}",
                "Measured": f"{100 * it.gain:+z.1f}",
                "95% interval": _gap(it.gain, it.margin),
                "Verdict": it.verdict if with_verdicts else "",
            }
        )
    return _table(lines)


def encoder_of(row: Row) -> str:
    encoder = row.first.settings["encoder"]
    return "word vectors" if encoder.startswith("static:") else short_encoder(encoder)


def _ranking(sheet: Sheet) -> str:
    rows, lines = list(sheet.rows.values()), []
    for row in rows:
        others = {title: _percent(row.mean(score)) for score, title in _OTHER_SCORES.items()}
        gap, published = Uncertain(row.accuracy, rows[0].accuracy), row.published
        others["Against the first"] = _gap(gap.mean, gap.margin()) * (row is not rows[0])
        others["Published"] = _percent(published.scores["accuracy"] if published else None)
        lines.append(_identity(row) | _accuracy(row) | others)
    return _table(lines)


def _by_dataset(record: Record) -> str:
    lines: dict[str, dict[str, object]] = {}
    for sheet in record:
        dataset = sheet.labels.dataset
        for name, row in sheet.rows.items():
            line = lines.setdefault(name, _identity(row))
            seeds = [str(len(it.rows[name].runs)) for it in record]
            line["Seeds"] = ", ".join(seeds) if len(set(seeds)) > 1 else seeds[0]
            scores = (_percent(row.mean(it)) for it in ("accuracy", "macro_f1"))
            line[f"`{dataset}`"] = " / ".join(scores)
            line[f"`{dataset}`, robustness"] = _percent(row.mean("aspect_robustness"))
    return _table(lines.values())


def _identity(row: Row) -> dict[str, object]:
    name = row.first.model if ":encoder=" in row.first.name else row.first.name
    model = (
        f"`{name}`" + r"\*" * row.first.adapted + ", distilled" * ("teachers" in row.first.settings)
    )
    return {"Model": model, "Encoder": encoder_of(row), "Seeds": len(row.runs)}


def _accuracy(row: Row) -> dict[str, object]:
    score = Estimate.of(row.accuracy)
    spread = "" if score.spread is None else f" ± {_percent(score.spread)}"
    split = "Test" if row.labels.split == "test" else "Validation"
    return {
        f"{split} accuracy": _percent(score.mean) + spread,
        "95% interval": f"{100 * score.low:.1f} to {100 * score.high:.1f}",
    }


def _table(lines: Iterable[dict[str, object]]) -> str:
    """Without the columns that are empty."""
    lines = list(lines)
    header = [title for title in lines[0] if any(line[title] for line in lines)]
    return table(header, ([line[title] for title in header] for line in lines))


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.2f}"


def _gap(mean: float, margin: float) -> str:
    return f"{100 * (mean - margin):+.1f} to {100 * (mean + margin):+.1f}"
