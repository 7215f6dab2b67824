# The final price is the line's, after its discount. VAT stays in it unless the file has a column for VAT.

- name: Zettle raw data (Danish)
  checked: false
  headers: [Tid, Kvitteringsnummer, Navn, Antal, Pris (DKK), Rabat (DKK), Endelig pris (DKK)]
  data:
    time: Tid  # holds the date too
    value: Endelig pris (DKK)

- name: Zettle raw data (Swedish)
  checked: false
  headers: [Tid, Personal, Namn, Streckkod, Slutpris (SEK)]
  data:
    time: Tid
    value: Slutpris (SEK)
