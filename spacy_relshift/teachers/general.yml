# Common relations between the entity types of spaCy's English pipelines.
works_for:
  says: "{head} works for {tail}."
  head: PERSON
  tail: ORG
leads:
  says: "{head} is the leader of {tail}."
  head: PERSON
  tail: [ORG, GPE]
founded:
  says: "{head} founded {tail}."
  head: PERSON
  tail: ORG
studied_at:
  says: "{head} was a student at {tail}."
  head: PERSON
  tail: ORG
born_in:
  says: "{head} was born in {tail}."
  head: PERSON
  tail: [GPE, LOC]
died_in:
  says: "{head} died in {tail}."
  head: PERSON
  tail: [GPE, LOC]
lives_in:
  says: "{head} lives in {tail}."
  head: PERSON
  tail: [GPE, LOC]
married_to:
  says: "{head} is married to {tail}."
  head: PERSON
  tail: PERSON
  symmetric: true
  unless: "{head} and {tail} are divorced."
child_of:
  says: "{head} is a child of {tail}."
  head: PERSON
  tail: PERSON
created:
  says: "{head} is the creator of {tail}."
  head: PERSON
  tail: WORK_OF_ART
based_in:
  says: "{head} is based in {tail}."
  unless: "Someone spoke or met in {tail} about {head}."
  head: ORG
  tail: [GPE, LOC]
founded_in:
  says: "{head} was founded in {tail}."
  head: ORG
  tail: DATE
owns:
  says: "{head} owns {tail}."
  unless: ["{head} sold {tail}.", "{tail} sold a business to {head}."]
  head: ORG
  tail: ORG
makes:
  says: "{head} makes {tail}."
  head: ORG
  tail: PRODUCT
located_in:
  says: "{head} is located in {tail}."
  head: [GPE, LOC, FAC]
  tail: [GPE, LOC]
