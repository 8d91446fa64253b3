"""From a case to a request, and from a reply to an answer."""
