"""A summary in, words out: the terminal, JUnit and the HTML report."""
