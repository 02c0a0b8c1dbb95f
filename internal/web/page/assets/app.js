// @ts-check
// Pages are whole without scripts; these modules only make them live.
import "./forms.js";
import "./keys.js";
import "./more.js";
import "./result.js";
import "./tips.js";
import { keepLive } from "./live.js";
import { localise } from "./times.js";

localise(document);
keepLive();
