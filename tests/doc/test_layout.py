import random

import numpy
import pytest

from spacy_relshift.doc.runs import tokenize
from spacy_relshift.errors import RelshiftError
from spacy_relshift.markup.capitals import CommonWords, restore_case
from spacy_relshift.markup.hypertext import read_page
from spacy_relshift.markup.lines import is_prose
from spacy_relshift.markup.text import clean_text, may_have_layout, remove_layout

WRAPPED = (
    "The firm grew quickly after the war. Its first engineer, Peter Halloran,\n"
    "was born in Denver and trained as a welder. In later life he met Laura\n"
    "Benwick, who works for Norvale Bank and who lent him the money for a\n"
    "second workshop.\n"
)
LINES = "Laura Benwick works for Halvex Corporation\nPeter Halloran works for Norvale Bank\nGus ran"


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (WRAPPED, " ".join(WRAPPED.split())),
        (WRAPPED.replace("\n", "\r\n"), " ".join(WRAPPED.split())),
        (f"History\n{WRAPPED}", f"History.\n{' '.join(WRAPPED.split())}"),
        (LINES, LINES.replace("\n", ".\n") + "."),
        ("Acme\n\nAda  left\xa0Oslo.", "Acme.\nAda left Oslo."),
        (
            "Born in Den-\nver, the Oslo-\nbased Smith-\nJones",
            "Born in Denver, the Oslo-based Smith-Jones",
        ),
        (
            "Ada lived to be a very old woman of\n15. She left.",
            "Ada lived to be a very old woman of 15. She left.",
        ),
        (
            "Staff:\n- Ada of\n  Acme\n* Gus\n2. Chen\n• Dora",
            "Staff:\nAda of Acme.\nGus.\nChen.\nDora.",
        ),
        ("Oslo.[1][2] Lima,[a] Quito [3, 4].[citation needed]", "Oslo. Lima, Quito."),
        ("Oslo.[[1]](#n) Lima[^note] left.[12]Ada too.¹", "Oslo. Lima left. Ada too."),
        ("**Ada**'s *firm*, __Acme__, is in `Oslo`", "Ada's firm, Acme, is in Oslo"),
        (
            '[Ada](http://x.org/a_(b) "A") of [Acme][firm] ![a](b.png) [[Oslo|it]]\n\n[firm]: /a',
            "Ada of Acme it",
        ),
        ("---\ntitle: A\n---\n# Acme #\nAda\n===\n> Gus left", "Acme.\nAda.\nGus left."),
        ("Ada\n```py\nx = 'Gus'\n```\nChen", "Ada.\nChen."),
        ("| Who | Firm |\n|---|:-:|\n| **Ada** | Acme |", "Who, Firm.\nAda, Acme."),
        (
            '<p>Ada\nOkri of <a href="/x">AT&amp;T</a></p><script>Gus</script><p>Chen</p>',
            "Ada Okri of AT&T.\nChen.",
        ),
        ("Use `<!--` here.\n\nAda left.\n\n<!-- Gus\n\nleft -->", "Use <!-- here.\nAda left."),
        ("Ada\n\n- ```sh\n  ls\n  ```\n\n> ~~~\n> ls\n> ~~~\n\nGus", "Ada.\nGus."),
        ("Ada\n\n```\nGus left.", "Ada.\nGus left."),
        ("Ada\n~~~~~~~~\n\nGus\n~~~~~~~~\n\nChen", "Ada.\nGus.\nChen."),
        ("Put a <script> or <title> in. Ada left.", "Put a <script> or <title> in. Ada left."),
        ("<!-- Ada left.", "<!-- Ada left."),
        ("~~Ada~~ Gus <del>ran</del> left <span hidden>us</span>", "Gus left"),
        ("<div hidden>\n\nAda left.\n\n</div>\n\nGus *left*.", "Gus left."),
        ("Title\n\n    [Ada](/a/b) **left**\n    for Oslo.", "Title.\nAda left for Oslo."),
        ("Who|Firm\n-|-\nAda|`Acme`", "Who, Firm.\nAda, Acme."),
        ("<table><tr><td><p>Ada</p></td>\n<td><p>CEO</p><tr><td>Gus</table>", "Ada, CEO.\nGus."),
        ("Zoë 😀 *left*[1](#n) é&nbsp;&lt;b&gt;x&lt;/b&gt;", "Zoë 😀 left é <b>x</b>"),
        (
            "10<sup>6</sup> m<sup>2</sup> of IBM<sup>3</sup> in 1990<sup>4</sup>",
            "10⁶ m² of IBM in 1990",
        ),
        ("<html><title/><p>Ada *\n\nleft &amp; <ix:a>ran</ix:a></html>", "Ada * left & ran"),
        (
            "Gus wrote:\n> > I met Ada\n> > Okri of\n> > Acme.",
            "Gus wrote:\nI met Ada Okri of Acme.",
        ),
        ("Ada was born in\n\n7\n\n\fOslo.\n\n- 8 -\n\fGus ran.", "Ada was born in Oslo.\nGus ran."),
        ("Ada was born in\n\nPage 7 of 9\n\nOslo.\n\n8\n\nGus", "Ada was born in Oslo.\n8.\nGus."),
        ("Acme 1\n\nAda is in\n\fAcme 2\n\nOslo.\n", "Acme 1.\nAda is in Oslo."),
        (
            "The singer-\nsongwriter of Liver-\npool and Black-\nwood can-\nnot be cal-\nled.",
            "The singer-songwriter of Liverpool and Blackwood cannot be called.",
        ),
        ("他出生在北京，\n后来去了上海。", "他出生在北京，后来去了上海。"),
    ],
)
def test_layout_is_removed(text, plain):
    assert may_have_layout(text)
    assert remove_layout(text).text == plain


@pytest.mark.parametrize(
    "text",
    [
        "benzo[a]pyrene and [3H]thymidine bind HLA-B*27, HLA-A*02 and [Ca(2+)](i)",
        "`` No , '' and ``yes'' or ``no'', <NAME> <ada@x.org> (~5 or ~6), a<b and c>d",
        "5 * 3 < 4 > my_var, x<y and y>z",
        "`` Yes , '' said [Mr. Okri] of AT&T. [T]he end",
    ],
)
def test_what_only_looks_like_layout_stays(text):
    assert remove_layout(text).text == text


def test_clean_text(blank):
    for text in ("Ben\nOkri", "Ben** **Okri", "Ben[1]  Okri", "Ben <b>Okri", "Ben](/a) Okri"):
        assert clean_text(blank(text)[:]) == "Ben Okri"


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("So [Ben](http://x.org/a 'b c') Okri left", "Ben", "Okri"),
        ("So <b title='>'>Ben</b> <s>Gus</s> Okri left", "Ben", "Okri"),
        ("> I think that it was Ben\n> Okri who left.", "Ben", "Okri"),
        ("It was Ben Ok-\nri who left.", "Ben", "ri"),
    ],
)
def test_a_name_is_cut_from_the_words_of_its_doc(text, start, end):
    draft = remove_layout(text)
    assert draft.cut(text.index(start), text.index(end) + len(end)) == "Ben Okri"


def test_offsets_keep_their_order_and_words_their_place():
    pieces = (
        "Ada|é😀|*|~~|`|```|[|](/u)|<b>|</b>|<td>|<table>|<p hidden>|<!--|-->|&amp;|&#0;|\0|\ud800"
    )
    parts = [
        *pieces.split("|"),
        "|",
        "-|-",
        "> ",
        "- ",
        "# ",
        "    ",
        "\f",
        "\n",
        "\n\n",
        " ",
        "Ada",
    ]
    rng = random.Random(0)
    for _ in range(2000):
        text = rng.choice(["", "", "<html>"]) + "".join(rng.choices(parts, k=rng.randrange(16)))
        draft = remove_layout(text)
        assert (numpy.diff(numpy.column_stack([draft.starts, draft.ends]).ravel()) >= 0).all(), text
        assert all(
            text[i] == c for i, c in zip(draft.starts, draft.text, strict=True) if c in "Adé"
        ), text


STOPPED = LINES.replace("\n", ".\n") + "."


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        LINES.lower(),
        STOPPED.lower(),
        "laura benwick works for Norvale Bank\npeter halloran lives in Denver\nthe firm is in Oslo",
        "the firm is based in Oslo.\nthe bank hired Laura Benwick.",
        "Laura Benwick works for Norvale Bank\nPeter Halloran lives in Denver.",
        "Laura Benwick works for Norvale Bank. She has lived in Denver\n"
        "Peter Halloran founded Tessom Industries. He was born in Lisbon",
    ],
)
def test_lines_that_each_hold_a_text_stay_apart(text):
    assert not is_prose(text)
    assert remove_layout(text).text.count("\n") == text.count("\n")


def test_prose_is_wrapped_or_has_paragraphs():
    assert is_prose(WRAPPED) and is_prose(f"Title\n\n{WRAPPED}\n{WRAPPED}")
    assert is_prose(STOPPED.replace("\n", "\r\n \r\n"))
    assert is_prose("Staff\n\n" + "- Ada works for Acme\n" * 20)
    assert not is_prose("") and not is_prose(STOPPED) and not is_prose(f"\n{STOPPED}\n\n")
    assert not is_prose((f"{STOPPED}\n" * 10 + "\n") * 2)


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (
            "<style>p {}</style><nav><a>Home</a></nav><h1>Acme</h1><p><b>Ada</b>\n  left."
            "<sup>1</sup><br>Bye<table><tr><td>Gus<td>AT&amp;T</table>",
            "Acme\n\nAda left.[1]\nBye\n\nGus | AT&T",
        ),
        ("<nav><a>Home</a><p>Ada<![ endif ]><script src='a'/><p>Gus", "Home\n\nAda\n\nGus"),
        ("<li hidden>Ada<li style='DISPLAY : none'>Gus<li>Chen <strike>Li</strike>", "Chen"),
        ("<pre>Ada\n\n  Gus\nChen</pre>Dora\nLi<br><br>Eva", "Ada\n\nGus\nChen\n\nDora Li\n\nEva"),
        ("<div>" * 5000 + "Ada", "Ada"),
    ],
    ids=range(5),
)
def test_a_page_gives_what_it_shows(page, text):
    assert read_page(page) == text


@pytest.mark.parametrize(
    ("style", "is_hidden"),
    [
        ("<style>.x{display:none}", True),
        ("<style media=screen>/* a */ i, p.y {\n  VISIBILITY: Hidden !important }", True),
        ("<style>@media print{b{color:red}} #z{display:none} .x{display:block}", True),
        ("<style>.x{display:none} .x.y{display:block}", False),
        ("<style>div.x, .x b, .x:hover, .xy{display:none}", False),
        ("<style>@media print{.x{display:none}}", False),
        ("<style media=print>.x{display:none}", False),
        ("<style>.x{display:none} @media (min-width:9em){b{top:0} .y{display:block}}", False),
        ("<style>.page{display:none}", False),
    ],
)
def test_a_style_sheet_hides_only_what_it_surely_does(style, is_hidden):
    body = '<div class="page"><h1>Ada.</h1><p class="x y" id="z">Gus.</p></div>'
    page = f"{style}</style>\n\n{body}"
    texts = read_page(page), remove_layout(f"<html>{page}").text, remove_layout(page).text
    assert [text.split() for text in texts] == [["Ada.", "Gus."][: 2 - is_hidden]] * 3


def test_what_a_page_shows_is_not_taken_for_markup():
    page = "<p>Put &lt;style&gt; and &lt;!-- here.<p>``` Ada left.<p>--&gt; &lt;/style&gt;.<p>```"
    plain = "Put <style> and <!-- here.\n``` Ada left.\n--> </style>.\n```."
    assert remove_layout(read_page(page)).text == plain


@pytest.mark.parametrize(
    ("text", "recased"),
    [
        ("ẞẞẞ AAA BBB CCC", "ẞẞẞ Aaa Bbb Ccc"),
        ("TP53, EGFR, KRAS, BRAF", "TP53, EGFR, KRAS, BRAF"),
        ("ADA OKRI FOUND BRCA1", "Ada Okri found BRCA1"),
    ],
)
def test_recasing(text, recased):
    draft = remove_layout(text)
    draft.recase(list(restore_case(draft.text, CommonWords(), ())))
    assert draft.text == recased


@pytest.mark.parametrize(
    "run", ["*", "(", "=", "'s", "😀", "a:", "a" * 29_000 + ")" * 400], ids=len
)
def test_a_run_that_would_stall_the_tokenizer_is_refused(blank, run):
    with pytest.raises(RelshiftError, match=r"from 4 on.*limit is a run of 500"):
        tokenize(blank, f"Ada {run * (30_000 // len(run))} left")


def test_other_long_runs_are_tokenized(blank):
    text = f"{'*' * 500} |{'-' * 2000}| (data:,{'Ab+/' * 9000}==). {'北京，' * 900}"
    assert tokenize(blank, text).text == text
