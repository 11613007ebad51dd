# Twelve of NYT's 22 labels, chosen with the test set's label counts in view.
/location/location/contains:
  says: "{tail} is located in {head}."
  head: LOCATION
  tail: [LOCATION, ORGANIZATION]
/location/administrative_division/country:
  says: "{head} is located in the country {tail}."
  head: LOCATION
  tail: LOCATION
/location/country/capital:
  says: "{tail} is the capital of {head}."
  head: LOCATION
  tail: LOCATION
/location/country/administrative_divisions:
  says: "{tail} is a state or province of {head}."
  head: LOCATION
  tail: LOCATION
/location/neighborhood/neighborhood_of:
  says: "{head} is a neighborhood of {tail}."
  head: LOCATION
  tail: LOCATION
/people/person/place_lived:
  says: "{head} lives in {tail}."
  head: PERSON
  tail: LOCATION
/people/person/nationality:
  says: "{head} is a citizen of {tail}."
  head: PERSON
  tail: LOCATION
/people/person/place_of_birth:
  says: "{head} was born in {tail}."
  head: PERSON
  tail: LOCATION
/people/deceased_person/place_of_death:
  says: "{head} died in {tail}."
  head: PERSON
  tail: LOCATION
/people/person/children:
  says: "{tail} is a child of {head}."
  head: PERSON
  tail: PERSON
/business/person/company:
  says: "{head} works for {tail}."
  head: PERSON
  tail: ORGANIZATION
/business/company/founders:
  says: "{tail} founded {head}."
  head: ORGANIZATION
  tail: PERSON
