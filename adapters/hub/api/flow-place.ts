/** A sandbox has one change and one log on show, and a newer one takes the older one's place. */
export const placeOf = ({ op, slug }: { op: string; slug: string }): string =>
  `${op === "logs" ? "logs" : "change"} ${slug}`;
