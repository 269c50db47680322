// Keyboard navigation, the speaker's window, and shrinking of the slides that overflow.
(() => {
  const STEPS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };
  const MIN_SCALE = 0.5;
  const slides = [...document.querySelectorAll("section")];
  const isSpeaker = location.search === "?speaker";
  let otherWindow = isSpeaker ? opener : null;

  const getIndex = () => Math.round(scrollY / innerHeight);
  const showSlide = (index) => slides[index]?.scrollIntoView();

  function fitSlides() {
    for (const slide of slides) {
      let scale = 1;
      slide.style.setProperty("--scale", scale);
      while (slide.scrollHeight > slide.clientHeight && scale > MIN_SCALE) {
        scale -= 0.05;
        slide.style.setProperty("--scale", scale);
      }
    }
  }

  function layOut() {
    document.documentElement.classList.remove("speaker"); // Its notes overflow every slide.
    fitSlides();
    document.documentElement.classList.toggle("speaker", isSpeaker);
  }

  addEventListener("keydown", (event) => {
    if (event.target.closest("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in STEPS) {
      event.preventDefault();
      showSlide(getIndex() + STEPS[event.key]);
    } else if (event.key.toLowerCase() === "s" && !isSpeaker) {
      otherWindow = open(`?speaker#${getIndex()}`, "speaker", "width=1100,height=620");
    }
  });
  // Each window follows the other. A local file has no origin, so the message names none.
  addEventListener("scrollend", () => otherWindow?.postMessage(getIndex(), "*"));
  addEventListener("message", ({ source, data }) => {
    if (source === otherWindow && data !== getIndex()) showSlide(data);
  });
  addEventListener("resize", layOut);
  addEventListener("load", async () => {
    await window.MathJax?.startup?.promise;
    layOut();
    if (location.hash) showSlide(Number(location.hash.slice(1)));
  });

  const textContent = "← → change the slide. S opens the speaker notes in a second window.";
  slides[0]?.append(Object.assign(document.createElement("p"), { className: "help", textContent }));
})();
