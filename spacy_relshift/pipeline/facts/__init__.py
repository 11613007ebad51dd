"""The component that finds the facts of whole documents, and what only it needs."""
