"""A few abstracts in which a drug causes a disease, often across two sentences."""

import random

DRUGS = {"heparin": "D1", "lidocaine": "D2", "famotidine": "D3", "cocaine": "D4", "lithium": "D5"}
ILLS = {"delirium": "D11", "seizures": "D12", "hypotension": "D13", "nausea": "D14", "rash": "D15"}


def make_pubtator(n=30, seed=0):
    rng, documents = random.Random(seed), []
    for number in range(n):
        (cause, cure), (effect, other) = rng.sample([*DRUGS], 2), rng.sample([*ILLS], 2)
        title = f"A case after {cause} overdose."
        parts = [f"Then {effect} developed.", f"We gave {cure} for {other}."]
        abstract = " ".join([*rng.sample(parts, 2), f"The {effect} faded."])
        lines, text = [f"{number}|t|{title}", f"{number}|a|{abstract}"], f"{title} {abstract}"
        for start in range(len(text)):
            for label, ids in (("Chemical", DRUGS), ("Disease", ILLS)):
                for name in (name for name in ids if text.startswith(name, start)):
                    lines.append(
                        f"{number}\t{start}\t{start + len(name)}\t{name}\t{label}\t{ids[name]}"
                    )
        documents.append(
            "\n".join([*lines, f"{number}\tCID\t{DRUGS[cause]}\t{ILLS[effect]}", "", ""])
        )
    return "".join(documents)


def keys(doc):
    return [(fact.head, fact.label, fact.tail) for fact in doc._.facts]
