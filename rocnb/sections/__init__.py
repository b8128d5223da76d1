"""The tables, figures and sentences of each notebook. Their statistics come from rocnb.stats."""
