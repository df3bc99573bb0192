// Put in by build.js.
declare const WORKER: string;
declare const SAMPLE: string;
declare const SAMPLE_KEY: string;
