"""What people read: the terminal summary, tables, figures and reports."""
