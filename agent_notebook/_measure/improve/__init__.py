"""Having a prompt rewritten from its mistakes, and testing the result on rows that the search never saw."""
