// What the playground starts with.

export const QUESTION = "Why did checkout fail, and how was it fixed?";

export const TEXT = `# Operations review, week 41

## Summary
Traffic rose by six percent over the week, mostly from the autumn campaign. Availability stayed above target for every service but one. The on-call rota had four pages, of which three were outside office hours.

## Search
The new ranking model went to half of all visitors on Monday. Clicks on the first result rose slightly, and the slowest queries got no slower. The index is now rebuilt every four hours instead of nightly. A synonym list for kitchenware is waiting for review.

## Checkout
On Thursday, checkout failed for 38 minutes because a certificate on the payment proxy had expired. The renewal job had been writing to a folder that the proxy no longer reads. It was fixed by pointing the job at the new folder and reloading the proxy. An alert now fires fourteen days before any certificate runs out. Gift cards will move to the new ledger next month.

## Warehouse
The northern depot switched to the new label printers without incident. Picking times are level with last quarter. Two scanners were sent back for repair, and spares have been ordered. The stock count is planned for the first weekend of November.

## Mobile
Version 8.2 reached nine in ten devices. Crashes on older tablets halved after the image cache was made smaller. The dark theme is finished and ships with the next release. Store reviews mention the faster start more than anything else.

## Data platform
The nightly export finished late twice, when it overlapped with the backup. The backup now starts an hour earlier. Storage grew by two terabytes, in line with the forecast. Old dashboards that nobody opened this year will be archived.

## Support
Ticket volume was flat, and the median first reply took under an hour. Questions about delivery dates remain the largest group. The help pages on returns were rewritten in plainer words. A trial of call-backs starts in December.
`;
