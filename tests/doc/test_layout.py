import pytest

from spacy_relshift.corpus.io.hypertext import read_prose
from spacy_relshift.layout.lines import is_wrapped
from spacy_relshift.layout.text import clean_text, may_have_layout, remove_layout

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
        ('[Ada](http://x.org/a_(b) "A") of [Acme][1] ![a](b.png) [[Oslo|it]]', "Ada of Acme it"),
        ("---\ntitle: A\n---\n# Acme #\nAda\n===\n> Gus left", "Acme.\nAda.\nGus left."),
        ("Ada\n```py\nx = 'Gus'\n```\nChen", "Ada.\nChen."),
        ("| Who | Firm |\n|---|:-:|\n| **Ada** | Acme |", "Who, Firm.\nAda, Acme."),
        (
            '<p>Ada\nOkri of <a href="/x">AT&amp;T</a></p><script>Gus</script><p>Chen</p>',
            "Ada Okri of AT&T.\nChen.",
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
        "benzo[a]pyrene and [3H]thymidine bind HLA-B*27 and [Ca(2+)](i)",
        "5 * 3 < 4 > my_var, x<y and y>z",
        "`` Yes , '' said [Mr. Okri] of AT&T. [T]he end",
    ],
)
def test_what_only_looks_like_layout_stays(text):
    assert remove_layout(text).text == text


def test_clean_text(blank):
    for text in ("Ben\nOkri", "Ben** **Okri", "Ben[1]  Okri", "Ben</b> <b>Okri", "Ben](/a) Okri"):
        assert clean_text(blank(text)[:]) == "Ben Okri"


def test_wrapped_prose_is_told_from_one_text_a_line():
    assert is_wrapped(WRAPPED) and is_wrapped(f"Title\n\n{WRAPPED}\n{WRAPPED}")
    stopped = LINES.replace("\n", ".\n") + "."
    for text in ("", LINES, LINES.lower(), stopped, stopped.lower(), stopped.replace("\n", "\n\n")):
        assert not is_wrapped(text)


def test_a_page_gives_what_it_shows():
    page = (
        "<style>p {}</style><nav><a>Home</a></nav><h1>Acme</h1><p><b>Ada</b>\n  left.<sup>1</sup>"
        "<br>Bye<table><tr><td>Gus<td>AT&amp;T</table>"
    )
    assert read_prose(page) == "Acme\n\nAda left.[1]\nBye\n\nGus | AT&T"
