Work_For: {says: "{head} works for {tail}.", head: Peop, tail: Org}
Kill: {says: "{head} killed {tail}.", head: Peop, tail: Peop}
OrgBased_In: {says: "{head} is based in {tail}.", head: Org, tail: Loc}
Live_In: {says: "{head} lives in {tail}.", head: Peop, tail: Loc}
Located_In: {says: "{head} is located in {tail}.", head: Loc, tail: Loc}
