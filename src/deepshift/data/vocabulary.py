"""What headers and cells mean, in the languages that tills export in.

Headers are matched as `words(name)`. In a list, the earlier pattern is the better sign.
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
    r"|stunde|uur|日付|日時|時刻|時間",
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
    r"|etablissement|betrieb|tienda|sucursal|negozio|loja|winkel|vestiging|butik|店舗"
    r"|^local$|ristorante|restaurante|punto vendita|sklep|myymala|매장|门店)"
)
_ID = r"(id|no|nr|nbr|num|number|code|key|ref)"
STORE_RANKS = [
    r"series( id)?|unique id",
    rf"{_STORE}( {_STORE})?( ?name)?",
    rf"(\w+ )?{_STORE} ?{_ID}",
]
PLACE = r"city|town|ville|stadt|ciudad|citta|cidade"  # of the store, or of the customer
NOT_A_STORE = (
    r"in.?store|take.?(away|out)|dine.?in|eat.?in|delivery|to.?go|for here|pick.?up|drive.?thr\w+"
    r"|sur place|[àa] emporter|(im|au(ß|ss)er) haus|para llevar|asporto"
)
STORE_WORD = rf".*\b{_STORE}\b.*"
PAYMENT = (
    r".*\b(payments?|paid with|tender|method|card|pago|paiement|pagamento|zahl\w+|reglement)\b.*"
)
REMARK = r".*\b(notes?|comments?|remarks?|instructions|review|modifiers?)\b.*"
# What one store's sales are broken down by
BREAKDOWN = (
    rf"{PAYMENT}|{REMARK}|.*\b([ck]ategor\w+|department|warengruppe|famil[yi]a?|famille|reparto"
    r"|item|product\w*|sku|plu|size|tax|vat|currency|channel|canale?|dining|gender|sex"
    r"|employee|cashier|server|staff|waiter|manager|user|by|serveur|bediener|kellner|camarero|emplead\w+"
    r"|cameriere|operatore|table|seats?|tisch|mesa|tavolo)\b.*"
)
# What is within one store on a receipt, and may be a store in a table of totals
TILL = (
    r".*\b(till|register|terminal|device|pos|caisse|kasse|caja|cassa|source|type|menu|customer)\b.*"
)
PART = (
    rf"{NOT_A_STORE}|food|bar|drinks?|beverages?|wet|dry|alcohol|liquor|beer|wine|spirits|coffee"
    r"|desserts?|snacks|kitchen|retail|wholesale|catering|events|online|web|app|merchandise|other"
    r"|cuisine|boissons|speisen|getranke|bebidas|cucina|bevande"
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
ORDER = (
    rf"(no? )?(order|transaction|receipt|ticket|check|invoice|bill|sale|bon|beleg|commande"
    rf"|pedido|ordine|scontrino)( ?({_ID}|nummer))?"
)
ITEM = (
    r"(line ?item|menu item|item|product|article|artikel|articulo|producto|produit|sku|dish"
    r"|articolo|prodotto"
    rf"|description)( ?(name|title|sold|detail|{_ID}))?"
)
CATEGORY = (
    r"((sales|item|product|menu) )?(categor(y|ia|ie)|kategori\w?|department)( name)?|menu group"
    r"|warengruppe|famille|familia|reparto"
    r"|(item|itemization|product) type|name|navn|namn|nom|nombre|nome|naam|descri\w+"
    r"|bezeichnung|designation|libelle"
)
TIP_LINE = (
    r"((staff|server|card|cash) )?tips?( amount)?|(auto(matic)?[ -]?)?gratuity|propinas?"
    r"|pourboires?|trinkgeld|mancia|gorjeta|fooi|drikkepenge|dricks|napiwek"
)
FEE_LINE = (
    r"(service|svc|delivery) (charge|fee)s?|frais de (service|livraison)|(service|liefer)geb[üu]hr"
    r"|cargo por servicio|gastos de env[íi]o|servizio|spese di consegna"
)
GIFT_CARD = (
    r"(\W*\d+\W*)?(e-? ?)?(gift ?(cards?|certificates?|vouchers?)|(geschenk|wert)?gutschein"
    r"|geschenkkarte"
    r"|carte cadeau|tarjeta (de )?regalo|buono regalo|cadeaubon|gavekort|presentkort)"
    r"( (sales?|sold|reload|activation))?[^a-z]*"
)
GIFTS_SOLD = r"gift (cards?|certificates?|vouchers?)|gutschein\w*|cadeaux?|regalo"
DEFERRED = r"(is )?deferred"
VOID_FLAG = (
    r"((is|was|order|item|line|check) )*(void|voided|cancel+ed|deleted|storno|storniert|annulee?"
    r"|anulad[oa]|annullat[oa])( flag| y n)?"
)
VOID_DETAIL = r"(void|voided|cancel+ed|cancel+ation|deleted) (at|on|by|date|time|reason)"
STATUS = (
    r"((final|order|payment|transaction|financial|receipt|check|sale|item|line) )*(status|state)"
    r"|((payment|transaction) )?(result|outcome)|statut|etat|estado|stato"
)
ROW_TYPE = (
    r"((order|payment|transaction|event|receipt|sale|line|row|record) )*type|typ|tipo|belegart"
)
VOID_STATUS = (
    r"void(ed)?|cancel+(ed)?|deleted|failed|fail|declined|rejected|denied|refused|error|expired"
    r"|abandoned|storno|unpaid|not paid|abgelehnt|refus[ée]e?|rechazad[oa]|annullat[oa]"
    r"|rifiutato|storniert|annul[ée]e?|anulad[oa]"
    r"|cancelad[oa]|fehlgeschlagen"
)
SOLD_STATUS = (
    r"success(ful)?|succeeded|approved|accepted|authori[sz]ed|captured|settled|paid|completed?|ok"
    r"|erfolgreich|bezahlt|pay[ée]e?|accept[ée]e?|aprobad[oa]|pagad[oa]|pagat[oa]"
    r"|livr[ée]e|geliefert|entregado|consegnato"
    r"|closed|locked|delivered|fulfilled|finished|done|invoiced|processing"
    r"|valid|active|normal|split|sold|sales?|order"
    r"|payment|purchase|charge|receipt|ticket|check|header|vent[ae]|vendita|verkauf"
    r"|part(ial)?ly[ _](paid|refunded|returned)"
)
UNPAID_STATUS = r"open|draft|offen|ouverte?|abiert[oa]"
# What else may succeed or fail, while the sale stands
SIDE_PROCESS = (
    r".*\b(print\w*|e?mail\w*|sms|sync\w*|export\w*|upload\w*|notif\w+|kds"
    r"|tips?|loyalty|coupon|voucher|refund\w*|dispute\w*|payout|avs|cv[vc]|3ds?|verif\w+)\b.*"
)
REFUND_STATUS = (
    r"refund|return|remboursement|retour|r[üu]ckerstattung|erstattung|reembolso|devoluci[óo]n"
    r"|rimborso|reso|retoure"
)
# A cell that holds one of these among other words is asked about.
SUSPECT = (
    rf"(.*\W)?({VOID_STATUS}|{REFUND_STATUS}|refunded|returned|cancel+ation|revers(al|ed)|chargeback"
    r"|credit (note|memo)|test|training|expenses?)(\W.*)?"
)
SUSPECT_GOODS = (
    rf"(.*\W)?({FEE_LINE}|{GIFT_CARD}|{TIP_LINE}|surcharge)(\W.*)?"
    r"|((sales )?tax|vat|service|delivery|voucher)[^a-z]*"
)
OUTCOME_WORD = (
    r".*\b(status|state|success\w*|paid|approved|valid|test|training|void\w*|cancel\w*"
    r"|rejected)\b.*"
)
NOT_A_SALE = r"payout|deposit|float|(cash|paid|pay)[ _-]?(in|out|drop)|no[ _]sale|tip|tips"
ORDER_ROW = r"sale|order|receipt|ticket|check|header"
PART_OF_ORDER = r"((sale|order)[ _])?(line|item)|line[ _]item"

# How much
_TAX = (
    r"(tax|taxes|vat|gst|hst|tva|mwst|ust|iva|btw|moms|steuer"
    r"|impuestos?|imposta)"
)
_MONEY = (
    r"(sales?|revenue|turnover|takings|umsatz|ventas?|ventes?|vendas?|vendite|omzet"
    r"|chiffre d affaires|^ca(?= |$)|fatturato|incasso|ingresos|売上)"
)
_AMOUNT = r"(amount|amt|montant|betrag|importe|importo|bedrag|belopp|valor|monto|value|金額)"
_TOTAL = r"(total|totale|totaal|totalt|summe|gesamt|gesamtbetrag|gesamtpreis|sum|合計)"
_PRICE = r"(price|prix|preis|precio|prezzo|preco|prijs|pris)"
WITHOUT_TAX = rf"(ex|exc|excl|w o|excluding|before|pre|without|ohne|sin|hors) {_TAX}"
_NET = rf"(net|nett|netto\w*|neto|netas?|liquido|ht|base imponible|imponibile|{WITHOUT_TAX})"
_LINE = r"(line|line ?item|item|row|extended|ext|final)"
GROSS = (
    rf".*\b(gross|brut|brut[oa]s?|brutto\w*|lord[oe]|ttc|(inc|incl|including|inkl|with) {_TAX})\b.*"
)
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
    r"|anzahl|cantidad|uds|qta|quantita|quantidade|qtd|aantal|antal|数量)( (sold|ordered))?",
    r"(units|items|pieces|pcs)( sold)?|count",
]
HOW_MANY = r"(qty|quantity|quantite|menge|cantidad|quantita|quantidade)\b.*"
SUBTOTAL = r"((order|check|bill|items?|food) )?(sub ?total|sous total|zwischensumme|subtotale)"
NET_SALES = rf"({_TOTAL} )?({_NET} {_MONEY}|{_MONEY} {_NET})( {_AMOUNT})?"
NET_AMOUNT = (
    rf"({_TOTAL} )?({_NET}( ({_AMOUNT}|{_TOTAL}|{_PRICE}))?|({_AMOUNT}|{_TOTAL}|{_PRICE}) {_NET})"
)
PLAIN_SALES = rf"(({_TOTAL}|daily|hourly) )?{_MONEY}( ({_AMOUNT}|{_TOTAL}))?|y"
MONEY_RANKS = [
    NET_SALES,
    NET_AMOUNT,
    rf"{_LINE} ({_TOTAL}|{_AMOUNT}|{_PRICE} {_TOTAL})|final {_PRICE}|extended {_PRICE}",
    SUBTOTAL,
    PLAIN_SALES,
    rf"((order|transaction|check|ticket|bill|purchase) )?{_AMOUNT}|money",
    rf"{_TOTAL} {_PRICE}|{_PRICE} {_TOTAL}|{TOTALLED}",
    NET,
    GROSS,
    rf".*\b({_MONEY}|{_AMOUNT}|{_TOTAL}|\w+umsatz)\b.*",
]
TENDER = (
    r"(cash|cards?|(credit|debit)( cards?)?|eftpos|visa|mastercard|amex|(apple|google) pay"
    r"|contactless|cheques?|especes|carte|cb|bargeld"
    r"|karte|efectivo|tarjeta|contanti|upi|pix|現金|现金|현금|카드)( payments?)?"
)
COUNT_RANKS = [
    r"(.* )?(covers|guests?|visitors|customers|diners|pax|couverts|gaste|comensales|coperti"
    r"|footfall|kunden|clients|clientes|clienti)( count)?",
    r"(.* )?(transactions|orders|checks|tickets|receipts|bons|scontrini)"
    r"|(transaction|order|check|ticket) count",
    *QUANTITY_RANKS,
]
COUNTED = r"qty|quantity|count|units|items|orders|transactions|checks|guests|covers|customers"
PLANNED = r"budget(ed|s)?|forecasts?|plan(ned)?|targets?|goals?|(last|prior|previous) year|ly"
COST = (
    r"costs?|cogs|expenses?|expenditure|purchases|labou?r|wages?|commissions?|provision|comision"
    r"|commission[ei]|couts?|\w*kosten|cost[eo]s?|ausgaben|depenses|gastos|spese"
    r"|(processing|marketing|transaction|card|platform|marketplace|merchant) fees?"
)
# What a column of numbers is, by a word in its header. The first that fits counts.
ROLE_WORDS = {
    "other": rf"{PLANNED}|avg|average|mean|min|max|growth|last|previous|prior|comparison|cumulative"
    r"|moyen|medio|durchschnitt\w*|vorjahr|temp\w*|marge\w*"
    r"|running|ytd|mtd|balance|outstanding|tendered|change|points|hours|margin|weight|kg|lbs?|per"
    r" (head|guest|cover|order|check)|date|time|duration|minutes|distance",
    "tax": rf"{_TAX}|[csi]gst|pst|qst|tps|tvq",
    "payout": r"pay ?outs?|settle(d|ment)|deposit(ed|o)?|earnings|profit|income|auszahlung"
    r"|verse(ment)?|accredito",
    "tip": r"tips?|gratuity|trinkgeld|pourboires?|propinas?|mancia|shipping|freight|surcharges?"
    r"|(service|svc|delivery|container|packaging|bag) (charges?|fees?)|round(ing| off)"
    r"|livraison|(service|liefer)gebuhr|servi[cz]io|envio|consegna|frais de service",
    "cost": COST,
    "discount": r"discounts?|disc|discnt|remises?|rabatte?|rabat|descuentos?|desconto|sconto|sconti"
    r"|korting|nachlass|reductions?|dto|comps?|coupons?|promos?|promotions?",
    "refund": r"refund(s|ed)?|returns?|rembours\w+|erstatt\w+|retouren?|reembolsos?"
    r"|devoluciones|devuelto|rimbors\w+|resi",
    "gift": GIFTS_SOLD,
    "fee": r"fees?|charges?|frais|gebuhr(en)?",
}
RATE = r".*\b(percent(age)?|pct|rate|satz|taux)\b.*"
# Words that qualify an amount without changing what it is
QUALIFIER = (
    r"\b(ex|exc|excl|w o|excluding|before|pre|without|ohne|sin|hors|inc|incl|including|inkl"
    r"|with|after|con|vor|avant"
    rf"|less) ({_TAX}( fee)?|discounts?|descuento|rabatt|remise|refunds?|returns|tips?)\b"
    r"|(?<=\w) \d+ percent\b"
)
MEASURE_WORD = rf"\b({_MONEY}|{_AMOUNT}|{_TOTAL}|{_NET}|covers|guests)\b"
SALES_WORD = rf".*\b({_MONEY}|\w+umsatz)\b.*"
ID = rf".*\b{_ID}|index|column \d+|(day of )?week|weekday|dow|hour|{ORDER}|{'|'.join(DATE_PARTS)}"
EVERY = r"(all|alle|tous|toutes|todos|todas|tutti|tutte|overall|combined|company|chain)( .*)?"
CURRENCY = r"currency( code)?|moneda|moeda|devise|wahrung|valuta"
HOUR = r"\d\d?([:h]\d\d(:00)?|h| ?[ap]m)( ?[ap]m)?( ?[-–].*)?|\d\d? ?[-–] ?\d\d?"
