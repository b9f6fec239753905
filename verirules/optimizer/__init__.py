"""The rewriter that proved rules drive."""
