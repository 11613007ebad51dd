name: relshift
version: 0.1.1
description: The relations of English documents. See docs/ready.md of spacy-relshift.
author: spacy-relshift
license: MIT
sources:
  - name: DocRED
    author: Yao et al. 2019
    url: https://github.com/thunlp/DocRED
    license: MIT, with text from Wikipedia
  - name: Re-DocRED
    author: Tan et al. 2022
    url: https://github.com/tonytan48/Re-DocRED
    license: MIT, with text from Wikipedia
  - name: KnowledgeNet
    author: Mesquita et al. 2019
    url: https://github.com/diffbot/knowledge-net
    license: CC BY-SA 4.0
  - name: Wikinews, with model-made labels
    author: Its contributors. Most articles are as Elazar et al. 2022 collected them for TNE.
    url: https://en.wikinews.org
    license: CC BY 2.5
  - name: Wikipedia, with model-made labels
    author: Its contributors
    url: https://en.wikipedia.org
    license: CC BY-SA
