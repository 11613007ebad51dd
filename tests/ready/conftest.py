import pytest
import spacy

from spacy_relshift import RelshiftError


@pytest.fixture(scope="module")
def nlp():
    pytest.importorskip("spacy_transformers", reason="needs the transformers extra")
    try:
        return spacy.load("spacy_relshift")
    except RelshiftError as error:
        if "Can't load the transformer" not in str(error):
            raise
        pytest.skip("needs to download the ready model's encoder")
