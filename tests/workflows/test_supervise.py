import json
import re

import pytest
import spacy
from spacy.tokens import DocBin

from spacy_relshift import RelshiftError
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.workflows import supervise as workflow
from tests.corpus.samples import ITEMS, NLP, TRIPLES, as_lines, pair_texts, relshift, write_files
from tests.util import make_docs, triples

TEXT = "Zoë Okri joined Acme, a firm in Oslo.\nLima is where Chen was born.\nChen saw Oslo.\n"
FACTS = "head,relation,tail\n" + "".join(",".join(fact) + "\n" for fact in TRIPLES)


@pytest.fixture
def run(tmp_path):
    def run(text=TEXT, facts=FACTS, name="texts.txt", **options):
        write_files(tmp_path, {name: text, "facts.csv": facts})
        paths = tmp_path / name, tmp_path / "facts.csv", tmp_path / "out.spacy"
        result = workflow.supervise(*paths, **{"lang": "xx", **options})
        result.docs = list(read_corpus(paths[-1], NLP))
        result.triples = [triple for doc in result.docs for triple in triples(doc)]
        return result

    return run


def test_pairs_in_the_table_are_labelled_and_the_rest_are_negative(run):
    result = run(facts=FACTS + "Dora,born_in,Quito\nZoë Okri,founded,Acme\n")
    assert result.triples == [("Zoë Okri", "founded", "Acme"), *TRIPLES]
    assert (result.facts["born_in"], result.facts_found["born_in"]) == (2, 1)
    assert result.counts.negative_share == pytest.approx(7 / 10)
    assert pair_texts(result.docs[2]) is None


@pytest.mark.parametrize(
    "facts",
    [
        "\ufeffOur facts\r\n\r\n" + FACTS.replace(",", "; ").replace("\n", "\r\n;;\r\n"),
        FACTS.replace("head,relation,tail", "Subject,PREDICATE,Object").replace(",", "\t"),
        FACTS.replace("head,relation,tail", "source,label,target").replace("ë", "e\u0308"),
        FACTS.replace("head,relation,tail\n", "Dora,born_in,Quito\n"),
    ],
    ids=["title", "tabs", "edges", "no header"],
)
def test_a_messy_table_gives_the_same_labels(run, facts):
    assert run(facts=facts).triples == TRIPLES


def test_an_unknown_header_is_not_taken_for_a_fact(run):
    facts = FACTS.replace("head,relation,tail", "who,how,what")
    with pytest.raises(RelshiftError, match="`columns=head=NAME`"):
        run(facts=facts)
    columns = {"head": "who", "relation": "how", "tail": "what"}
    assert run(facts=facts, columns=columns).triples == TRIPLES


def test_the_saved_finder_knows_types_and_aliases(run):
    header = "head,relation,tail,head_type,tail_type,head_aliases\n"
    result = run(facts=header + "Wei Chen,born_in,Lima,PER,LOC,Chen|W.\n")
    assert result.triples == TRIPLES[2:]
    doc = spacy.load(result.finder)("Lima slept. Chen woke.")
    found = [(entity.text, entity.label_, entity.kb_id_) for entity in doc.ents]
    assert found == [("Lima", "LOC", "Lima"), ("Chen", "PER", "Wei Chen")]
    assert len(list(doc.sents)) == 2


def test_a_kb_id_tells_entities_of_one_name_apart(run):
    facts = "head,head_id,relation,tail,tail_id\nChen,Q1,born_in,Lima,Q3\nChen,Q2,died_in,Lima,Q3\n"
    records = [json.loads(json.dumps(ITEMS["native"][1])) for _ in range(3)]
    records[0]["entities"][1]["kb_id"] = "Q2"
    records[1]["entities"][1]["kb_id"] = "Q9"
    result = run(as_lines(records), facts, "texts.jsonl")
    labels = [[relation.label for relation in doc._.relations] for doc in result.docs]
    assert labels == [["died_in"], [], ["born_in", "died_in"]]
    assert "name of several entities" in result.tally.lines()[0]


def test_a_docbins_entities_are_used_and_its_own_relations_replaced(run, monkeypatch):
    monkeypatch.setattr(workflow, "_BATCH_SIZE", 4)
    docs = make_docs(NLP.vocab, 18, templates=[("PER was born in LOC .", [(0, 1, "old")])])
    facts = [(doc.ents[0].text, "new", doc.ents[1].text) for doc in docs]
    table = "head,relation,tail\n" + "".join(",".join(fact) + "\n" for fact in facts)
    result = run(DocBin(docs=docs, store_user_data=True).to_bytes(), table, "texts.spacy")
    assert (result.mentions_from, result.triples) == ("input", facts)
    assert spacy.load(result.finder)(facts[0][0]).ents[0].label_ == "PER"


def test_match_names_sets_the_inputs_entities_aside(run):
    facts = FACTS + "Acme,is_a,firm\n"
    result = run(as_lines(ITEMS["native"]), facts, "texts.jsonl", match_names=True)
    assert ("Acme", "is_a", "firm") in result.triples
    assert not result.docs[2].ents


def test_another_pipeline_finds_the_mentions_over_several_batches(run, en_core_web_sm, monkeypatch):
    monkeypatch.setattr(workflow, "_BATCH_SIZE", 2)
    endings = ["", " We left.", " They are singing.", " She sings.", " It's theirs.", " We left."]
    text = "".join(f"Barack Obama was born in Hawaii, not in Kenya.{end}\n" for end in endings * 2)
    facts = "head,relation,tail\nBarack Obama,born_in,Hawaii\n"
    result = run(text, facts, entities_from=en_core_web_sm)
    assert result.triples == [("Barack Obama", "born_in", "Hawaii")] * 12
    assert [entity.label_ for entity in result.docs[-1].ents] == ["PERSON", "GPE", "GPE"]
    assert spacy.load(result.finder)("We flew to Germany.").ents[0].text == "Germany"


def test_a_pair_stays_in_its_sentence_unless_the_window_is_widened(run):
    text = TEXT + "Chen is old. Lima is older.\n"
    assert run(text).triples == TRIPLES
    assert run(text, sentence_window=1).triples == [*TRIPLES, TRIPLES[2]]


def test_negatives_are_sub_sampled_by_seed_and_positives_never(run):
    first, again, other = (run(TEXT * 30, negative_rate=0.25, seed=seed) for seed in (0, 0, 1))
    assert first.triples == TRIPLES * 30
    assert first.counts.pairs - 90 == pytest.approx(0.25 * 210, abs=15)
    pairs = [list(map(pair_texts, result.docs)) for result in (first, again, other)]
    assert pairs[0] == pairs[1] != pairs[2]


def test_chinese_names_need_no_spaces(run):
    result = run("鲁迅出生于绍兴。\n", "head,relation,tail\n鲁迅,出生地,绍兴\n", lang="zh")
    assert result.triples == [("鲁迅", "出生地", "绍兴")]


def test_new_words_are_not_kept_from_batch_to_batch(run, monkeypatch):
    monkeypatch.setattr(workflow, "_BATCH_SIZE", 5)
    lines = [f"Chen was born in Lima on day{number}" for number in range(50)]
    result = run("\n".join(lines))
    assert [doc.text for doc in result.docs] == lines
    assert "day49" not in spacy.load(result.finder).vocab.strings


@pytest.mark.parametrize(
    "options, message",
    [
        ({"text": "Nobody is named here."}, "no entity was found"),
        ({"text": "Chen is old. Lima is older."}, "`sentence_window`"),
        ({"text": "\n"}, "holds no text"),
        ({"facts": "head,relation,tail\n"}, "holds no facts"),
        ({"name": "texts.csv"}, "no column is called 'text'"),
        ({"name": "texts.pdf"}, "can't be read as texts"),
        ({"negative_rate": 2}, "`negative_rate`"),
        ({"entities_from": "no_such_pipeline"}, "Can't load the pipeline"),
    ],
)
def test_a_run_that_can_label_nothing_says_why_and_writes_nothing(run, tmp_path, options, message):
    with pytest.raises(RelshiftError, match=message):
        run(**options)
    assert len(list(tmp_path.iterdir())) == 2


def test_the_command_splits_and_sums_up(tmp_path):
    write_files(tmp_path, {"texts.txt": TEXT, "facts.csv": FACTS + "Dora,born_in,Quito\n"})
    paths = tmp_path / "texts.txt", tmp_path / "facts.csv", tmp_path / "corpus"
    output = relshift("supervise", *paths, "--split", "0.7,0.3", "--lang", "xx").output
    assert re.search(r"born_in +2 +1 +1", output)
    assert "70.0% of 10 ordered pairs are negative" in output
    assert {path.name for path in paths[2].glob("[!.]*")} == {
        "train.spacy",
        "dev.spacy",
        "entities",
    }
