"""A MAMS run's answers on the sentences of the SPA-RJ paper's Table 8, as a Markdown table.

    python -m bench.case_study RUN

The sentences, labels and published answers are from Mathematics 13(15):2437, 2025,
https://doi.org/10.3390/math13152437 (CC BY), spelled as there.
"""

import sys

import absazoo

CASES = {  # category, label, the paper's answer
    "This happened while many dinners were enjoying their meal and it was great.": [
        ("food", "positive", "positive")
    ],
    "The noise here is so bad that people entered and left without ordering and they lowered "
    "lights during the dinner.": [("ambience", "negative", "negative")],
    "Stat by enjoying the atmosphere while having a glass of wine at the bar and we are ready to "
    "having fun.": [("ambience", "positive", "positive")],
    "The service was rather slow but waiter was very pleasant and obliging": [
        ("service", "positive", "negative")
    ],
    "The food was barely decent and out server was nowhere to be found.": [
        ("service", "negative", "negative"),
        ("food", "positive", "positive"),
    ],
    "The atmosphere was amazing for such a reasonable price.": [
        ("ambience", "positive", "positive"),
        ("price", "positive", "positive"),
    ],
    "The food was good. But not at all worth the price": [
        ("food", "positive", "positive"),
        ("price", "negative", "positive"),
    ],
}


def main(run: str) -> None:
    predictor = absazoo.load(run)
    print("| Sentence | Category | Label | The paper's answer | Ours | Our evidence |")
    print("|---|---|---|---|---|---|")
    for text, opinions in CASES.items():
        for index, (category, label, published) in enumerate(opinions):
            records = predictor.predict(text, category)
            ours = "; ".join(f"{it['polarity']} ({it['confidence']:.0%})" for it in records)
            evidence = ", ".join(word["word"] for it in records for word in it["evidence"])
            cells = ["" if index else text, category, label, published, ours, evidence]
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
