"""From forecast sales to the people needed, their turns and their cost.

A *shift* is a part of the day that is forecast as one series, such as lunch. A *spell* is a stretch
of trade on one date: a shift, or a booked party with hours of its own. A *crew* is the people in
one role, and a *turn* is one person's stretch of work. A *step* is a half hour. Times are in
minutes since the trading day's midnight.
"""
