- name: Lightspeed O-Series sales feed
  checked: false
  headers: [SaleID, SaleNo, SaleDate, SiteName, Net Amount, Tax Amount, Total]
  data:
    time: SaleDate
    value: Net Amount
    subtract: none
    series: SiteName
