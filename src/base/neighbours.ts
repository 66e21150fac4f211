/** Divides a list into groups of neighbours. An item that does not join the last group starts the next. */
export function groupNeighbours<Item>(
  items: readonly Item[],
  joins: (item: Item, previous: Item, groupSize: number) => boolean,
): Item[][] {
  const groups: Item[][] = [];
  for (const item of items) {
    const group = groups.at(-1) ?? [];
    const previous = group.at(-1);
    if (previous && joins(item, previous, group.length)) group.push(item);
    else groups.push([item]);
  }
  return groups;
}
