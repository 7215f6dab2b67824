- name: SumUp sales report
  checked: false
  headers: [Date, Time, Type, Transaction ID, Price (Gross), Price (Net), Tax rate]
  data:
    time: [Date, Time]
    value: Price (Net)  # of the whole line
    subtract: none
    marks: [Type]
    keep: {Type: [Sales]}
    ignore: [Account]  # the login that made the sale

- name: SumUp sales report (French)
  checked: false
  headers: [Date, Type, Réf. transaction, Prix avant réduction, Prix (TTC), Prix (HT)]
  data:
    time: Date
    value: Prix (HT)
    subtract: none
    marks: [Type]
    keep: {Type: [Vente]}
    refunds: {Type: [Remboursement]}
    ignore: [Compte]

- name: SumUp sales report (German)
  checked: false
  headers: [Datum, Typ, Transaktionsnummer, Preis vor Rabatt, Preis (brutto), Preis (netto)]
  data:
    time: Datum
    value: Preis (netto)
    subtract: none
    marks: [Typ]
    keep: {Typ: [Verkauf]}
    ignore: [Konto]
