# Every label of NYT's training set.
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
/business/company/place_founded:
  says: "{head} was founded in {tail}."
  head: ORGANIZATION
  tail: LOCATION
/business/company/major_shareholders:
  says: "{tail} owns part of {head}."
  head: ORGANIZATION
  tail: PERSON
/business/company_shareholder/major_shareholder_of:
  says: "{head} owns part of {tail}."
  head: PERSON
  tail: ORGANIZATION
/business/company/advisors:
  says: "{tail} advises {head}."
  head: ORGANIZATION
  tail: PERSON
/sports/sports_team/location:
  says: "{head} is a sports team from {tail}."
  head: ORGANIZATION
  tail: LOCATION
/sports/sports_team_location/teams:
  says: "{tail} is a sports team from {head}."
  head: LOCATION
  tail: ORGANIZATION
/people/person/religion:
  says: "The religion of {head} is {tail}."
  head: PERSON
  tail: ORGANIZATION
/people/person/ethnicity:
  says: "The ethnicity of {head} is {tail}."
  head: PERSON
  tail: [PERSON, LOCATION]
/people/ethnicity/people:
  says: "The ethnicity of {tail} is {head}."
  head: [PERSON, LOCATION]
  tail: PERSON
/people/ethnicity/geographic_distribution:
  says: "The {head} people live in {tail}."
  head: LOCATION
  tail: LOCATION
