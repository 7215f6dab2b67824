"""Names of stores, dishes and people. The odd ones contain a word that means something else."""

STORES = [
    "Downtown", "Harbour", "Airport", "Old Town", "Riverside", "Main Street", "Soho", "Uptown",
    "Bastille", "Mitte", "Centro", "Camden", "Northgate", "Miami", "Tampa", "Quay",
]  # fmt: skip
ODD_STORES = [
    "Key West", "Drive Thru", "Fresno CA", "Total Wine Bar", "Tipton", "Grosse Pointe",
    "Price Street", "Costa Mesa", "Sale", "Market", "Terminal 2", "The Net Loft", "Union Station",
    "Tax Office Canteen", "Cash Lane", "All Saints", "Food Truck", "Pier 39", "May Street",
    "Boise ID", "Dayton", "Change Alley",
]  # fmt: skip

# Name, category and usual price in cents.
DISHES = [
    ("Burger", "food", 1400), ("Caesar Salad", "food", 1100), ("Margherita", "food", 1250),
    ("Fries", "food", 450), ("Soup", "food", 700), ("Risotto", "food", 1650),
    ("Tacos", "food", 1000), ("Salmon", "food", 2200), ("Tiramisu", "food", 750),
    ("Croissant", "food", 280), ("Espresso", "drinks", 250), ("Latte", "drinks", 420),
    ("Cola", "drinks", 300), ("IPA", "drinks", 650), ("Merlot", "drinks", 850),
]  # fmt: skip
ODD_DISHES = [
    ("Root Beer Float", "drinks", 600), ("Steak Tips", "food", 2100), ("Open Food", "food", 900),
    ("Tri-Tip Sandwich", "food", 1500), ("PG Tips", "drinks", 250), ("Total Yogurt", "food", 450),
    ("Cashew Chicken", "food", 1350), ("Tea Service", "drinks", 1800),
    ("Gift of the Sea", "food", 2600), ("Open Sandwich", "food", 950),
    ("Return of the Mac", "food", 1200), ("Staff Meal", "food", 500),
]  # fmt: skip

PEOPLE = ["Ana", "Ben", "Chloe", "Dev", "Elif", "Femi", "Grace", "Hugo", "Bill", "Max", "June"]
SUPPLIERS = ["Sysco", "Metro", "City Power", "Linen Co", "Fresh Farms", "Landlord"]

# Headers for the store column that owners make up, or that come from their accounts.
ODD_STORE_HEADERS = [
    "Unit", "Concept", "Cost Centre", "Entity", "Trading Name", "Where", "House", "Property", "BU",
    "Kitchen", "Toimipiste", "Provozovna",
]  # fmt: skip
