"""The components that ask an entailment model about descriptions of relations."""
