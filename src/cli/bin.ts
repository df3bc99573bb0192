#!/usr/bin/env node
// `runproof` and `substr8` are each a copy of this file. Node takes longer to import a module than to require a script.
import { createRequire } from "node:module";

/** The bundler fills it in. */
declare const PROGRAM: string;

createRequire(import.meta.url)("./start.cjs").start(PROGRAM);
