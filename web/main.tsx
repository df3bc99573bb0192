import { render } from "preact";
import { App } from "./ui/app.tsx";

const page = document.getElementById("page")!;
page.replaceChildren();
render(<App />, page);
