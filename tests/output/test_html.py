from spacy_relshift.output.html import write_page


def test_a_page_escapes_text_and_fetches_nothing(tmp_path):
    write_page(tmp_path / "page.html", "base.html", title="<script>é</script>")
    page = (tmp_path / "page.html").read_text(encoding="utf8")
    assert "<h1>&lt;script&gt;é&lt;/script&gt;</h1>" in page
    assert "<script" not in page
    assert "http" not in page
