"""The ways in which the files of one format differ. The sentences are model-written."""

from pathlib import Path

import cassis
import pytest

from spacy_relshift import RelshiftError
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.corpus.io.texts import read_text_records
from tests.corpus.samples import ITEMS, TRIPLES, Converted, pair_texts, write_files

CASES = Path(__file__).with_name("cases")
# The tail's name occurs twice, so only its offsets can place it.
TEXT = "Åsa ≤≤≤≤≤≤ 🎉 Oslo Oslo"
HEAD, TAIL = 0, 13
COUNTS = {
    "characters": len,
    "bytes": lambda text: len(text.encode()),
    "utf-16": lambda text: len(text.encode("utf-16-le")) // 2,
}


def places(out):
    return [
        (r.head.start_char, r.label, r.tail.start_char) for d in out.docs for r in d._.relations
    ]


def bioc(passages, relations="", extra=""):
    """passages: (offset, text, [(id, offset, length, name)], relations)."""
    body = "".join(
        f"<passage><offset>{offset}</offset><text>{text}</text>"
        + "".join(
            f'<annotation id="{key}"><infon key="MESH">{name}</infon>'
            f'<location offset="{start}" length="{length}"/><text>{name}</text></annotation>'
            for key, start, length, name in mentions
        )
        + f"{own}</passage>"
        for offset, text, mentions, own in passages
    )
    return f"{extra}<collection><document><id>1</id>{body}{relations}</document></collection>"


def relation(*nodes, **infons):
    parts = [
        f'<infon key="{key}">{value}</infon>' for key, value in {"type": "to", **infons}.items()
    ]
    parts += [f'<node refid="{key}" role="{role}"/>' for key, role in nodes]
    return f"<relation>{''.join(parts)}</relation>"


def write_named(name, a, b, c, d):
    """TEXT in a format that has names beside its offsets, given here with exclusive ends."""
    ends = [("Åsa", a, b), ("Oslo", c, d)]
    h, t = ({"name": text, "pos": [start, end]} for text, start, end in ends)
    spans = [{"text": text, "start": start, "end": end} for text, start, end in ends]
    link = {"head": 0, "tail": 1, "label": "to"}
    return {
        "native": {"a.jsonl": [{"text": TEXT, "entities": spans, "relations": [link]}]},
        "opennre": {"a.jsonl": [{"text": TEXT, "h": h, "t": t, "relation": "to"}]},
        "triples": {"a.jsonl": [{"text": TEXT, "spo_list": [{"h": h, "t": t, "relation": "to"}]}]},
        "table": {
            "a.csv": "text,h,t,h start,h end,t start,t end,label\n"
            f"{TEXT},Åsa,Oslo,{a},{b},{c},{d},to"
        },
        "brat": {
            "a.txt": TEXT,
            "a.ann": f"T1\tX {a} {b}\tÅsa\nT2\tX {c} {d}\tOslo\nR1\tto Target:T2 Source:T1",
        },
        "bioc": {
            "a.xml": bioc(
                [(0, TEXT, [(1, a, b - a, "Åsa"), (2, c, d - c, "Oslo")], "")],
                relation((2, "object"), (1, "subject")),
            )
        },
        "ddi": {
            "a.xml": f'<document><sentence text="{TEXT}"><entity id="1" charOffset="{a}-{b - 1}" '
            f'text="Åsa"/><entity id="2" charOffset="{c}-{d - 1}" text="Oslo"/>'
            '<pair e2="2" e1="1" ddi="true" type="to"/></sentence></document>'
        },
        "drugprot": {
            "x_abstracs.tsv": f"1\t{TEXT}\t\n",
            "x_entities.tsv": f"1\tT1\tX\t{a}\t{b}\tÅsa\n1\tT2\tX\t{c}\t{d}\tOslo\n",
            "x_relations.tsv": "1\tto\tArg2:T2\tArg1:T1\n",
        },
    }[name]


@pytest.mark.parametrize(
    "name", ["native", "opennre", "triples", "table", "brat", "bioc", "ddi", "drugprot"]
)
def test_the_name_shows_what_its_offsets_count(tmp_path, name):
    for count in COUNTS.values():
        for inclusive in (0, 1):
            a, b, c, d = (count(TEXT[:i]) for i in (HEAD, HEAD + 3, TAIL, TAIL + 4))
            out = Converted(tmp_path, write_named(name, a, b - inclusive, c, d - inclusive))
            assert (places(out), out.triples) == ([(HEAD, "to", TAIL)], [("Åsa", "to", "Oslo")])


@pytest.mark.parametrize("shift", [(0, -1), (0, 1), (1, 1), (1, 0)])
def test_token_offsets_are_fitted_to_their_names(tmp_path, shift):
    def move(end):
        return end | {"pos": [edge + by for edge, by in zip(end["pos"], shift, strict=True)]}

    items = [item | {role: move(item[role]) for role in "ht"} for item in ITEMS["opennre"]]
    assert Converted(tmp_path, {"a.jsonl": items}).triples == TRIPLES


@pytest.mark.parametrize("count", COUNTS)
def test_webanno_tokens_are_found_whatever_their_offsets_count(tmp_path, count):
    text, lines = f"{TEXT} {TEXT}", ["#FORMAT=WebAnno TSV 3.3\n#T_SP=S|a\n#T_RL=R|a|BT_S"]
    start = 0
    for sentence in (1, 2):
        lines.append(f"#Text={TEXT}")
        for i, word in enumerate(TEXT.split(), 1):
            edges = (str(COUNTS[count](text[:n])) for n in (start, start + len(word)))
            cells = {1: "X\t_\t_", 4: f"X\tto\t{sentence}-1"}.get(i, "_\t_\t_")
            lines.append(f"{sentence}-{i}\t{'-'.join(edges)}\t{word}\t{cells}")
            start += len(word) + 1
    out = Converted(tmp_path, {"a.tsv": "\n".join(lines)})
    assert (out.docs[0].text, places(out)) == (text, [(0, "to", 13), (23, "to", 36)])


@pytest.mark.parametrize("count", [*COUNTS.values(), None])
def test_bioc_passages_keep_their_own_offsets_and_ids(tmp_path, count):
    size, passages = count or len, []
    for offset in (0, size(TEXT) + 1):
        base = offset if count else 0
        mentions = [(1, base, size("Åsa"), "Åsa"), (2, base + size(TEXT[:TAIL]), 4, "Oslo")]
        passages.append((offset, TEXT, mentions, relation((2, "Theme"), (1, "Cause"))))
    out = Converted(tmp_path, {"a.xml": bioc(passages)})
    assert places(out) == [(0, "to", 13), (23, "to", 36)]


@pytest.mark.parametrize(
    "infons",
    [
        {"Disease": "Oslo", "Gene": "Åsa"},
        {"entity2": "Oslo", "entity1": "Åsa", "note": "checked"},
        {"role2": "Disease|Oslo", "role1": "Chemical|Åsa"},
        {"curator": "anna", "Disease": "Oslo", "Chemical": "Åsa"},
    ],
)
def test_a_bioc_facts_direction_comes_from_its_keys(tmp_path, infons):
    passage = (0, TEXT, [(1, HEAD, 3, "Åsa"), (2, TAIL, 4, "Oslo")], "")
    [doc] = Converted(tmp_path, {"a.xml": bioc([passage], relation(**infons))}).docs
    assert [(fact.head, fact.tail) for fact in doc._.facts] == [("Åsa", "Oslo")]


def test_no_offset_sizes_the_text(tmp_path):
    passages = [(99_000 * n, "Åsa", [(n, 99_000 * n, 3, "Åsa")], "") for n in range(50)]
    assert Converted(tmp_path, {"a.xml": bioc(passages)}).docs[0].text == " ".join(["Åsa"] * 50)
    far = {
        "a.xml": bioc([(4 * 10**9, "Åsa", [], "")]),
        "a.tsv": "#FORMAT=WebAnno TSV 3.3\n#T_SP=S|a\n#Text=A\n1-1\t999999990-999999991\tA\tX\n",
    }
    for name, content in far.items():
        with pytest.raises(RelshiftError, match="the limit is 100,000"):
            Converted(tmp_path, {name: content})


def test_brats_own_roles_keep_one_direction(tmp_path):
    lines = "T1\tX 0 3\tÅsa\nT2\tX 13 17\tOslo\nT3\tX 18 22\tOslo\n"
    lines += "R1\tto Who:T1 Place:T2\nR2\tto Place:T3 Who:T1"
    out = Converted(tmp_path, {"a.txt": TEXT, "a.ann": lines})
    assert places(out) == [(0, "to", 13), (0, "to", 18)]


@pytest.mark.parametrize(
    "fields",
    [
        {"triples": [{"obj": "Oslo", "rel": "to", "sub": "Åsa"}]},
        {"triplets": [{"Tail": "Oslo", "type": "to", "Head": "Åsa"}]},
        {"triplets": "<triplet> Åsa <subj> Oslo <obj> to"},
        {"relations": [{"tail": {"name": "Oslo"}, "head": {"name": "Åsa"}, "relation": "to"}]},
        {"relation": [{"head": "Åsa", "head_type": "PER", "relation": "to", "tail": "Oslo"}]},
        {"spo_list": [{"object": {"@value": "Oslo"}, "predicate": "to", "subject": "Åsa"}]},
        {
            "entities": [{"text": "Oslo", "start": 13, "end": 17}],
            "triples": [["Åsa", "to", "Oslo"]],
        },
        {
            "relation_list": [
                {"subject": "Åsa", "object": "Oslo", "predicate": "to", "obj_char_span": [13, 17]}
            ]
        },
    ],
)
def test_triples_under_the_keys_of_public_sets(tmp_path, fields):
    assert places(Converted(tmp_path, {"a.jsonl": [{"text": TEXT, **fields}]})) == [(0, "to", 13)]


def test_a_record_whose_entity_nothing_can_place_is_skipped(tmp_path):
    [good] = write_named("native", 0, 3, 13, 17)["a.jsonl"]
    out = Converted(tmp_path, {"a.jsonl": [good, good | {"text": "Somebody else in Oslo"}]})
    assert len(out.docs) == 1 and "'Åsa' is not in the text, which has 'Som'" in out.summary


def test_offsets_past_the_end_of_the_text_move_to_their_name(tmp_path):
    assert places(Converted(tmp_path, write_named("triples", 2, 5, 20, 24))) == [(0, "to", 18)]


@pytest.mark.parametrize("start", ["1|t|\n1|a|", "1|a|"])
def test_a_pubtator_document_needs_no_title(tmp_path, start):
    first = f"{start}Åsa Oslo\n1\t1\t4\tÅsa\tX\tA\n1\t5\t9\tOslo\tX\tO\n1\tto\tA\tO\n\n"
    out = Converted(tmp_path, {"a.txt": first + first.replace("1|", "2|").replace("\n1", "\n2")})
    assert [[e.text for e in doc.ents] for doc in out.docs] == [["Åsa", "Oslo"]] * 2
    assert [record.id for record in read_text_records(tmp_path / "input")] == ["1", "2"]


def test_variant_ids_survive_being_written_as_pubtator(tmp_path):
    out = Converted(tmp_path, {"a.txt": (CASES / "pubtator3-variant-ids/input.txt").read_text()})
    write_corpus(out.docs, tmp_path / "b.pubtator")
    [again] = read_text_records(tmp_path / "b.pubtator")
    assert [e.kb_id for e in again.entities] == [e.kb_id_ for e in out.docs[0].ents]


def test_ddi_files_in_folders_with_broken_entities_and_missing_pairs(tmp_path):
    xml = (CASES / "ddi-xml/input.xml").read_text()
    other = xml.replace('"36-42"', '"36-42;50-54"').replace(' ddi="false"', "").replace("T", "t")
    out = Converted(tmp_path, {"DrugBank/a.xml": xml, "MedLine/b.xml": other})
    assert out.triples[-1] == ("quenzolide", "advise", "orlaxin & its salts")
    assert pair_texts(out.docs[0]) is None
    assert pair_texts(out.docs[3]) == [("Velmorin", "tadrofen"), ("tadrofen", "Velmorin")]


def test_chemprot_has_more_columns_and_a_fourth_table(tmp_path):
    _, entities, _ = write_named("drugprot", 0, 3, 13, 17).values()
    files = {
        "chemprot_test_abstracts_gs.tsv": f'1\t{TEXT}\t"Quoted" words\n',
        "chemprot_test_entities_gs.tsv": entities,
        "chemprot_test_gold_standard.tsv": "1\tCPR:4\tArg1:T1\tArg2:T2\n",
        "chemprot_test_relations_gs.tsv": "1\tCPR:4\tY \tINHIBITOR\tArg1:T1\tArg2:T2\n",
    }
    out = Converted(tmp_path, files)
    assert (places(out), out.summary) == ([(0, "INHIBITOR", 13)], "")
    with pytest.raises(RelshiftError, match="needs three tables"):
        Converted(tmp_path / "input", dict(list(files.items())[:2]))


@pytest.fixture(scope="module")
def cas():
    types = cassis.TypeSystem()
    span, link = (types.create_type(f"webanno.custom.{name}") for name in ("Span", "Link"))
    dependency = types.create_type("de.tudarmstadt.ukp.dkpro.core.api.syntax.type.dependency.NSUBJ")
    types.create_feature(span, "kind", "uima.cas.String")
    types.create_feature(link, "labels", "uima.cas.StringArray")
    for kind in (link, dependency):
        for name in ("Dependent", "Governor"):
            types.create_feature(kind, name, span)
    found = cassis.Cas(types, sofa_string=TEXT)
    head, tail = span(begin=0, end=3, kind="PER"), span(begin=13, end=17, kind="LOC")
    ends = {"begin": 13, "end": 17, "Governor": head, "Dependent": tail}
    labels = types.get_type("uima.cas.StringArray")(elements=["to"])
    found.add_all([head, tail, link(**ends, labels=labels), dependency(**ends)])
    return found


def test_a_cas_reads_alike_in_each_of_its_forms(tmp_path, cas):
    forms = [
        {"a.xmi": cas.to_xmi()},
        {"a.xmi": cas.to_xmi(), "TypeSystem.xml": cas.typesystem.to_xml()},
        {"a.json": cas.to_json()},
    ]
    for number, files in enumerate(forms):
        (tmp_path / str(number)).mkdir()
        out = Converted(tmp_path / str(number), files)
        assert (places(out), out.summary) == ([(HEAD, "to", TAIL)], "")
        assert [entity.label_ for entity in out.docs[0].ents] == ["PER", "LOC"]


@pytest.mark.parametrize("name", ["ddi.xml", "a.xmi", "TypeSystem.xml"])
def test_no_xml_expands_an_entity(tmp_path, cas, name):
    files = {"a.xmi": cas.to_xmi(), "TypeSystem.xml": cas.typesystem.to_xml()}
    if name == "ddi.xml":
        files = {name: (CASES / "ddi-xml/input.xml").read_text()}
    files[name] = files[name].replace("?>", '?><!DOCTYPE a [<!ENTITY b SYSTEM "b.txt">]>', 1)
    with pytest.raises(RelshiftError, match="never expanded"):
        Converted(tmp_path, files)


def test_xml_in_another_encoding(tmp_path):
    xml = write_named("bioc", 0, 3, 13, 17)["a.xml"]
    declared = '<?xml version="1.0" encoding="ISO-8859-1"?>' + xml
    data = declared.encode("latin-1", "xmlcharrefreplace")
    assert places(Converted(tmp_path, {"a.xml": data})) == [(0, "to", 13)]
    out = Converted(tmp_path, {"a.xml": xml.encode("gb18030")}, encoding="gb18030")
    assert places(out) == [(0, "to", 13)]


def test_xml_that_is_not_bioc_is_no_raw_text(tmp_path):
    with pytest.raises(RelshiftError, match="is not BioC"):
        list(read_text_records(write_files(tmp_path, write_named("ddi", 0, 3, 13, 17))))
