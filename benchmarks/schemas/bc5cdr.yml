CID: {says: "{head} causes {tail}.", head: Chemical, tail: Disease}
