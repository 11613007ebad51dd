"""Clean text from Markdown, HTML, wrapped lines and capitals. It works on strings alone."""
