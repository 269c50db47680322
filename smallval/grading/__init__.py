"""From a roster and a class's submissions to grades. Only `gradebook` imports nbgrader."""
