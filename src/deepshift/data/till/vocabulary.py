"""What column names mean, in the languages that tills export in.

Patterns are matched against `words(name)`. In a list, the earlier pattern is the better sign.
"""

from deepshift.tables.names import DATE_WORD

# When a sale happened
_MOMENT = r"(date|time|at|on|stamp|timestamp|datetime|local|utc|of|and)"
_OPENED = (
    r"(open|opened|created?|creation|placed|order|ordered|sale|sales|sold|transaction|receipt"
    r"|purchase|check|ticket|invoice|line item|start|started)"
)
TIME_RANKS = [
    rf"({_MOMENT} )*(open|opened)( {_MOMENT})*",
    rf"({_MOMENT} )*(order )?{_OPENED}( {_MOMENT})*",
    r"date|date ?time|date and time|time ?stamp|time|ds|(datum|fecha|data|dato|date)( (y |et |e "
    r"|und )?(uhrzeit|zeit|tijd|hora|heure|ora))?|uhrzeit|zeit|tijd|hora|heure|ora|tid"
    r"|日付|日時|時刻|時間",
    r"(business|trading|calendar|local) (date|day|time)|day|jour|dia|tag|(hour|time)( of day)?",
    rf".*\b{_OPENED}\b.*",
    r".*\b(paid|payment|closed?|completed?|settled|end|ended|sent|fulfilled)\b.*",
    rf".*({DATE_WORD}|hour).*",
]
NOT_SALE_TIME = (
    r"birth|\b(dob|duration|elapsed|prep|wait|labou?r|avg|zone|updated?|modified|export(ed)?"
    r"|printed|generated|void(ed)?|cancel+ed|refund(ed)?|deleted|expir\w+|due|since"
    r"|payout|deposit|comparison|previous|prior)\b"
)
CLOCK = r"\b(time|hour|hr|heure|hora|ora|uhrzeit|zeit|stunde|tijd|uur|tid)\b|時"
TRADING_DATE = r"(business|trading|service) (date|day)"
DATE_PARTS = [
    "year|annee|jahr|ano|anno|jaar",
    "month|mois|monat|mes|mese|maand",
    "day|jour|tag|dia|giorno|dag",
]

# Where and in which service
_STORE = (
    r"(store|shop|restaurant|outlet|branch|location|site|venue|filiale|standort|magasin|boutique"
    r"|etablissement|tienda|sucursal|negozio|loja|winkel|vestiging|butik|店舗"
    r"|ristorante|restaurante|punto vendita|sklep|myymala|매장|门店)"
)
_ID = r"(id|no|nr|nbr|num|number|code|key|ref)"
STORE_RANKS = [
    r"series( id)?|unique id",
    rf"{_STORE}( {_STORE})?( ?name)?",
    rf"(\w+ )?{_STORE} ?{_ID}",
]
NOT_A_STORE = (
    r"in.?store|take.?(away|out)|dine.?in|eat.?in|delivery|to.?go|for here|pick.?up|drive.?thr\w+"
)
# What one store's sales are broken down by, and into
BREAKDOWN = (
    r".*\b(category|department|group|payment|tender|channel|dining|employee|cashier|server|staff"
    r"|waiter|till|register|terminal|device|tax|vat)\b.*"
)
PART = (
    rf"{NOT_A_STORE}|food|bar|drinks?|beverages?|wet|dry|alcohol|liquor|beer|wine|spirits|coffee"
    r"|desserts?|snacks|kitchen|retail|wholesale|catering|events|online|web|app|merchandise|other"
    r"|misc|uber ?eats|door ?dash|deliveroo|grubhub|just ?eat|(non )?taxable|exempt"
    r"|\d+ percent"
)
SHIFT = (
    r"(shift|service|meal|day ?part|schicht|turno)( (name|period|time))?|(time|part) of day"
    r"|session|period"
)
MEALS = [  # in the order of the day
    r"early|opening|breakfast|morning|am|matin|fruh(stuck)?|desayuno|manana",
    r"brunch",
    r"lunch|mid.?day|noon|day|midi|dejeuner|mittag|almuerzo|comida|pranzo",
    r"afternoon|happy hour|tea|pm|apres midi|nachmittag|tarde",
    r"dinner|evening|supper|soir|diner|abend|cena",
    r"late|night|late night|overnight|closing|nuit|nacht|noche",
]

# What a row is
ORDER = rf"(order|transaction|receipt|ticket|check|invoice|bill|sale|bon|beleg|commande)( ?{_ID})?"
ITEM = (
    r"(line ?item|menu item|item|product|article|artikel|articulo|producto|produit|sku|dish"
    rf"|description)( ?(name|detail|{_ID}))?"
)
CATEGORY = (
    r"((sales|item|product|menu) )?(categor(y|ia|ie)|kategori\w?|department)( name)?|menu group"
    r"|(item|itemization|product) type|name|navn|namn|nom|nombre|nome|naam|descri\w+"
    r"|bezeichnung|designation|libelle"
)
TIP_LINE = (
    r"((staff|server|card|cash) )?tips?|(auto(matic)?[ -]?)?gratuity|propinas?|pourboires?"
    r"|trinkgeld|mancia|gorjeta|fooi"
    r"|drikkepenge|dricks|napiwek"
)
GIFT_CARD = (
    r"(\W*\d+\W*)?(e-? ?)?(gift ?(cards?|certificates?|vouchers?)|(geschenk|wert)?gutschein"
    r"|geschenkkarte"
    r"|carte cadeau|tarjeta (de )?regalo|cadeaubon|gavekort|presentkort)"
    r"( (sales?|sold|reload|activation))?[^a-z]*"
)
GIFTS_SOLD = r"gift (cards?|certificates?|vouchers?)( (sales|sold|issued|activations))?"
DEFERRED = r"(is )?deferred"
VOID_FLAG = r"(is |was )?(void|voided|cancel+ed|deleted|storno|storniert|annulee?|anulado)"
VOID_DETAIL = r"(void|voided|cancel+ed|cancel+ation|deleted) (at|on|date|time|reason)"
REFUND_FLAG = r"(is )?(refund|refunded|return|returned)"
STATUS = (
    r"((order|payment|transaction|financial|event|receipt|sale|item|line|row|record) )*(status"
    r"|state|type)"
    r"|((payment|transaction) )?(result|outcome)|statut|estado|typ|tipo"
)
VOID_STATUS = (
    r"void(ed)?|cancel+ed|deleted|failed|fail|declined|rejected|denied|refused|error|expired|abandoned"
    r"|unpaid|not paid|abgelehnt|refus[ée]e?|rechazad[oa]|annullat[oa]"
    r"|storniert|annul[ée]e?|anulad[oa]"
    r"|cancelad[oa]|fehlgeschlagen"
)
SOLD_STATUS = (
    r"success(ful)?|succeeded|approved|accepted|authori[sz]ed|captured|settled|paid|completed?|ok"
    r"|erfolgreich|bezahlt|pay[ée]e?|accept[ée]e?|aprobad[oa]|pagad[oa]"
)
UNPAID_STATUS = r"open|draft|offen|ouverte?|abiert[oa]"  # only beside those that follow
PAID_STATUS = r"paid|closed|locked|bezahlt|pay[ée]e?|pagad[oa]"
# What else may succeed or fail, while the sale stands
SIDE_PROCESS = (
    r".*\b(print\w*|e?mail\w*|sms|sync\w*|export\w*|upload\w*|notif\w+|deliver\w+|kitchen|kds"
    r"|loyalty|coupon|voucher|refund\w*|dispute\w*|payout|avs|cv[vc]|3ds?|verif\w+)\b.*"
)
REFUND_STATUS = (
    r"refund|return|remboursement|retour|r[üu]ckerstattung|erstattung|reembolso|devoluci[óo]n"
)
NOT_A_SALE = r"payout|deposit|float|(cash|paid|pay)[ _-]?(in|out|drop)|no[ _]sale|tip|tips"
ORDER_ROW = r"sale|order|receipt|ticket|check|header"
PART_OF_ORDER = r"((sale|order)[ _])?(line|item)|line[ _]item"

# How much
_TAX = r"(tax|taxes|vat|gst|hst|tva|mwst|ust|iva|btw|moms|steuer)"
_MONEY = (
    r"(sales?|revenue|turnover|takings|umsatz|ventas?|ventes?|vendas?|vendite|omzet"
    r"|chiffre d affaires|ca|fatturato|incasso|ingresos|売上)"
)
_AMOUNT = r"(amount|amt|montant|betrag|importe|importo|bedrag|belopp|valor|monto|value|金額)"
_TOTAL = r"(total|totale|totaal|totalt|summe|gesamt|gesamtbetrag|gesamtpreis|sum|合計)"
_PRICE = r"(price|prix|preis|precio|prezzo|preco|prijs|pris)"
_NET = (
    r"(net|nett|netto\w*|neto|netas?|liquido|ht|(ex|excl|excluding|before|pre|without|ohne|sin"
    rf"|hors) {_TAX})"
)
_LINE = r"(line|line ?item|item|row|extended|ext|final)"
GROSS = rf".*\b(gross|brut|bruto|brutto\w*|ttc|(inc|incl|including|inkl|with) {_TAX})\b.*"
NET = rf".*\b{_NET}\b.*"
TOTALLED = (
    rf"((grand|order|check|receipt|ticket|bill|invoice|transaction) )?{_TOTAL}( ({_AMOUNT}|bill"
    r"|paid|collected|spent))?"
)
PRICE = rf".*\b({_PRICE}|\w+preis|pu)\b.*|unitprice|rate|単価"
UNIT_PRICE = (
    r".*\b(unit|unitprice|unitaire|unitario|each|per|einzelpreis|stuckpreis|stuk\w*|pu)\b.*|単価"
)
LINE_TOTAL = rf".*\b({_TOTAL}|extended|final|sub ?total)\b.*"
QUANTITY_RANKS = [
    r"((line ?item|item|order|transaction|product|sales?) )?(qty|quantity|qte|quantite|menge"
    r"|anzahl|cantidad|quantita|quantidade|qtd|aantal|antal|数量)( (sold|ordered))?",
    r"(units|items|pieces|pcs)( sold)?|count",
]
MONEY_RANKS = [
    rf"({_TOTAL} )?({_NET} {_MONEY}|{_MONEY} {_NET})( {_AMOUNT})?",
    rf"({_TOTAL} )?({_NET}( ({_AMOUNT}|{_TOTAL}|{_PRICE}))?|({_AMOUNT}|{_TOTAL}|{_PRICE}) {_NET})",
    rf"{_LINE} ({_TOTAL}|{_AMOUNT}|{_PRICE} {_TOTAL})|final {_PRICE}|extended {_PRICE}",
    r"sub ?total|sous total|zwischensumme",
    rf"(({_TOTAL}|daily|hourly) )?{_MONEY}( ({_AMOUNT}|{_TOTAL}))?|y",
    rf"((order|transaction|check|ticket|bill|purchase) )?{_AMOUNT}|money",
    rf"{_TOTAL} {_PRICE}|{_PRICE} {_TOTAL}|{TOTALLED}",
    NET,
    GROSS,
    rf".*\b({_MONEY}|{_AMOUNT}|{_TOTAL}|\w+umsatz)\b.*",
]
TENDER = (
    r"(cash|cards?|(credit|debit)( cards?)?|eftpos|visa|amex|cheques?|especes|carte|cb|bargeld"
    r"|karte|efectivo|tarjeta|contanti|upi|pix|現金|现金|현금|카드)( payments?)?"
)
MEASURED = r".*\b(weight|kg|lbs?|oz|grams?|lit(re|er)s?|volume|poids|gewicht|peso)\b.*"
COUNT_RANKS = [
    r"(.* )?(covers|guests?|visitors|customers|diners|pax|couverts|gaste|comensales"
    r"|footfall)( count)?",
    r"(.* )?(transactions|orders|checks|tickets|receipts)|(transaction|order|check|ticket) count",
    *QUANTITY_RANKS,
]
_COST = r"costs?|cogs|expenses?|expenditure|purchases"
COST = rf".*\b({_COST})\b.*"
PLANNED = r"budget(ed)?|forecast|plan(ned)?|target|(last|prior|previous) year|ly"
NOT_SALES = (
    rf"\b({_TAX}|tips?|gratuity|discounts?|fees?|{_COST}|refund\w*|returns?|void\w*|comps?"
    r"|change"
    r"|shipping|freight|commission|margin|profit|income|labou?r|wages?|hours|avg|average|mean"
    r"|min|max"
    r"|percent|pct|growth|budget|target|forecast|last|previous|prior|comparison|ly|cumulative|running|ytd|mtd"
    r"|balance|outstanding|tendered|charges?|points|weight|remise|rabatt|descuento|trinkgeld"
    rf"|pourboire|{_ID}|type|price point|name|channel|category|date|time)\b"
)
COUNTED = (
    r"\b(qty|quantity|count|units|items|orders|transactions|checks|guests|covers|customers"
    r"|visitors)\b"
)
_SUMMED = rf"(?:{_TOTAL} )?(?:sales |order |item |line ?item )?"
TAX = rf"{_SUMMED}(?:{_AMOUNT} )?{_TAX}( ({_AMOUNT}|{_TOTAL}|\d+ percent))?"
VAT = r".*\b(vat|gst|tva|mwst|ust|iva|btw|moms)\b.*"
TIP = (
    rf"{_SUMMED}(tips?|gratuity|trinkgeld|pourboire|propina|service charges?)( ({_AMOUNT}"
    rf"|{_TOTAL}))?"
)
RATE = r".*\b(percent(age)?|pct|rate)\b.*"
DISCOUNT = (
    rf"(percent )?{_SUMMED}(discounts?|disc|discnt|remise|rabatt?|descuento|desconto|sconto"
    r"|korting)"
    rf"( (applied|given))?( ({_AMOUNT}|{_TOTAL}|percent(age)?|pct|rate))?"
)
REFUND = rf"{_SUMMED}(manual )?(refunds?|refunded|returns)( ({_AMOUNT}|{_TOTAL}))?"
# Words that qualify an amount without changing what it is
AT_A_RATE = rf"\b({_MONEY}) \d+ percent\b"  # sales at one rate of VAT
QUALIFIER = (
    r"\b((ex|excl|excluding|before|pre|without|ohne|sin|hors|inc|incl|including|inkl"
    rf"|with) {_TAX}( fee)?|(after|before|less) discounts?)\b"
)
MEASURE_WORD = rf"\b({_MONEY}|{_AMOUNT}|{_TOTAL}|{_NET}|covers|guests)\b"
EVERY = r"(all|alle|tous|toutes|todos|todas|tutti|tutte|overall|combined|company|chain)( .*)?"
CURRENCY = r"currency( code)?|moneda|moeda|devise|wahrung|valuta"
# What a column or a row of figures may be, other than a store
FIGURES = [
    *MONEY_RANKS[:-1],
    *COUNT_RANKS,
    *(TAX, TIP, DISCOUNT, REFUND, TENDER),
    r".*\b(fees?|charges?|costs?|profit|budget|target|forecast|labou?r|wages|average|avg)\b.*",
]
