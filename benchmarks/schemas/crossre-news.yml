# The six labels that are commonest in the domain's training and dev sets, of 17.
role: {says: "{head} is a member or an official of {tail}.", head: person, tail: [organisation, country]}
physical: {says: "{head} is in or from {tail}.", head: [person, organisation, location], tail: [location, country]}
win-defeat: {says: "{head} beat {tail}.", head: [person, organisation, country], tail: [person, organisation, country]}
opposite: {says: "{head} is against {tail}.", head: [person, organisation], tail: [person, organisation]}
part-of: {says: "{head} is a part of {tail}.", head: organisation, tail: organisation}
named: {says: "{head} is another name for {tail}.", head: organisation, tail: organisation}
