"""Simulated restaurants whose true sales are known, exported the way tills and owners write them.

Net sales are what customers paid for food and drink, after discounts and refunds, without tax,
tips, service charges, delivery fees or gift cards, and before any commission. Each file holds
enough columns to compute them. The weights of the traits estimate how common each is in real
exports, and must not be tuned to suit the reader.
"""

from restaurants.exports import Export, export

__all__ = ["Export", "export"]
