#pragma once

#include <string_view>

namespace renshu::detail {

/// The style sheet of a report. `--v` is a score from 0 to 1 in a bar, and a shade from 0 to 10 in a matrix.
inline constexpr std::string_view report_style = R"css(
:root { --paper: #fff; --ink: #1c2128; --faint: #5d6672; --rule: #dfe3e8; --panel: #f5f7f9;
  --tint: 60, 155, 225; color-scheme: light dark; print-color-adjust: exact; -webkit-print-color-adjust: exact }
@media screen and (prefers-color-scheme: dark) {
  :root { --paper: #14171c; --ink: #e8ebef; --faint: #9ba5b1; --rule: #313842; --panel: #1d2229; --tint: 25, 118, 195 }
  .curves path[stroke="#0072B2"] { stroke: #56B4E9 }
  .curves path[stroke="#D55E00"] { stroke: #F28E3C }
}
body { max-width: 62rem; margin: 2.5rem auto; padding: 0 1.25rem; background: var(--paper); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif }
h1 { margin: 0; font-size: 1.7rem; overflow-wrap: anywhere }
h2 { margin: 2.4rem 0 .6rem; font-size: 1.15rem; break-after: avoid }
p { margin: .2rem 0 .8rem; color: var(--faint); break-after: avoid }
small, dt, thead th, .none { color: var(--faint) }
dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(9.5rem, 1fr)); gap: .75rem; margin: 0 }
dl div { padding: .7rem 1rem; border-radius: .5rem; background: var(--panel); overflow-wrap: anywhere }
dd { margin: 0; font-size: 1.5rem; font-weight: 600 }
.curves { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(20rem, 100%), 1fr)); gap: 1rem 1.5rem }
@media (min-width: 60rem) { .curves { grid-template-columns: 1fr 1fr } }
figure { margin: 0 }
figcaption { font-weight: 600; overflow-wrap: anywhere }
.curves svg { width: 100%; height: auto; overflow: visible; fill: var(--faint); font: 17px system-ui, sans-serif }
.curves rect { display: none }
.curves .grid { stroke: var(--rule) }
.curves .axes { stroke: var(--faint) }
.warning { margin: 1rem 0; padding: .7rem 1rem; border-left: .3rem solid #D55E00; background: var(--panel);
  color: var(--ink); overflow-wrap: anywhere }
.images { width: 100%; table-layout: fixed }
.images :is(th, td) { padding: .2rem .25rem; vertical-align: top; overflow-wrap: anywhere }
.images img { display: block; width: 100%; max-height: 24rem; object-fit: contain; object-position: left }
.images td + td img { image-rendering: pixelated }
.legend { display: flex; flex-wrap: wrap; gap: .1rem 1rem; margin: 0 0 .8rem; padding: 0; list-style: none;
  overflow-wrap: anywhere }
.legend i { display: inline-block; width: .8em; height: .8em; margin-right: .35em; outline: 1px solid var(--faint) }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .6rem; font-weight: 400; text-align: left }
thead th { font-size: .85rem }
.figures, .settings, .mistakes { width: 100% }
.figures tr, .settings tr, .mistakes tr { border-bottom: 1px solid var(--rule) }
.figures td, .figures th + th { width: 11%; text-align: right; white-space: nowrap }
.figures .name { width: 39%; text-align: left; white-space: normal }
tbody th, .name, .settings td { overflow-wrap: anywhere }
.figures tbody th, .name { min-width: 7rem }
.settings th { width: 12rem; color: var(--faint) }
.mistakes td { vertical-align: top; overflow-wrap: anywhere }
.mistakes td:first-child { width: 60%; min-width: 14rem }
.mistakes div + div { margin-top: .3rem; padding-left: .6rem; border-left: 2px solid var(--rule) }
.mistakes tr > :last-child { text-align: right; white-space: nowrap }
.bar { background: linear-gradient(rgba(var(--tint), .25) 0 0) no-repeat content-box 0 / calc(var(--v) * 100%) 1.5em }
.matrix td, .matrix thead th { min-width: 2.2rem; padding: .5rem .25rem; text-align: center; font-size: .85rem }
.matrix td { border: 1px solid var(--rule); background: rgba(var(--tint), calc(var(--v, 0) / 10)) }
.matrix tbody th { max-width: min(20rem, 35vw); overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.matrix:has(th:nth-child(14)) :is(td, thead th) { min-width: 1.3rem; padding: .3rem .15rem; font-size: .72rem }
.matrix:has(th:nth-child(14)) tbody th { max-width: 12rem; font-size: .8rem }
.map { width: 100%; max-width: 46rem; fill: var(--faint) }
.map rect { fill: var(--panel) }
.map path { stroke: rgba(var(--tint), calc(var(--v) / 10)); shape-rendering: crispEdges }
figure, tr, dl div, .whole { break-inside: avoid }
@media print {
  :root { color-scheme: light; font-size: 12px }
  body { margin: 0; font-size: 1rem }
  .wide { overflow: visible }
  .curves { grid-template-columns: 1fr 1fr }
}
)css";

}  // namespace renshu::detail
