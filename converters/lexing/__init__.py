"""The lexical base that every reader of Teradata text shares."""
