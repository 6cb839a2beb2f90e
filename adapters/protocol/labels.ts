// Apart from the contract, so that the page can have these without its schemas.
export { ANY_SWITCHES, labelOf, type Switch } from "../../ports/switches.js";
