"""SemEval 2014, 2015 and 2016 XML, which MAMS also uses."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from absazoo.data import limits
from absazoo.data.options import ReadOptions
from absazoo.data.problems import Problems
from absazoo.data.readers.table import Row, Table
from absazoo.data.readers.text import File
from absazoo.errors import UserError


def read_semeval(file: File, options: ReadOptions) -> Table:
    def rows(problems: Problems) -> Iterator[Row]:
        records = (record for part in _parts(file) for record in _records(part))
        number = 0
        for number, cells in enumerate(records, 1):
            known_as = f" (id {cells['id']})" if cells["id"] else ""
            yield f"{file.name}, sentence {number}{known_as}", cells
        if not number:
            raise UserError(f"{file.name} has no <sentence> with a <text>, as SemEval's XML has.")

    return Table(file.name, ["id", "review_id", "text"], rows, annotated=True)


def _parts(file: File) -> Iterator[Element]:
    """Each review, and each sentence outside one. Only one is in memory at a time."""
    parents: list[Element] = []
    # XML declares its own encoding.
    with file.path.open("r" if file.given_encoding else "rb", encoding=file.given_encoding) as xml:
        try:
            for event, element in iterparse(xml, ("start", "end")):
                if event == "start":
                    element.tag = element.tag.rpartition("}")[2].lower()
                    parents.append(element)
                    if len(parents) > limits.XML_DEPTH:
                        raise UserError(
                            f"{file.name} nests elements deeper than the limit of "
                            f"{limits.XML_DEPTH}. SemEval's XML needs 6 levels."
                        )
                    continue
                parents.pop()
                if element.tag in ("review", "sentence") and all(
                    parent.tag != "review" for parent in parents
                ):
                    yield element
                    if parents:
                        parents[-1].remove(element)
        except DefusedXmlException as error:
            raise UserError(
                f"{file.name} declares XML entities, which are not read. "
                "Write their text in place, and remove the DOCTYPE."
            ) from error
        except (ParseError, ValueError, LookupError) as error:
            raise UserError(
                f"{file.name} is not well-formed XML ({error}). Correct it there, writing & as "
                "&amp;. If it is not in the encoding that it declares, use --set encoding=NAME."
            ) from error


def _records(part: Element) -> list[dict[str, Any]]:
    review = part.get("rid")
    records: list[dict[str, Any]] = [
        {"id": it.get("id"), "review_id": review, "text": _text(it), "opinions": _opinions(it)}
        for it in part.iter("sentence")
    ]
    if not any(record["opinions"] for record in records) and (opinions := _opinions(part)):
        text = " ".join(record["text"] for record in records)  # the opinions are of the review
        return [{"id": review, "review_id": review, "text": text, "opinions": opinions}]
    return records


def _text(sentence: Element) -> str:
    return "".join(piece for text in sentence.findall("text") for piece in text.itertext())


def _opinions(parent: Element) -> list[dict[str, str]]:
    return [
        {("term" if key == "target" else key): value for key, value in element.items()}
        for element in parent.iter()
        if element.tag in ("aspectterm", "aspectcategory", "opinion")
    ]
