memtune_folder(report USES freshness)

# The page travels in the program, with its style and scripts in their places.
set(report_script "")
foreach(part elements.js plot.js charts.js main.js)
  memtune_read(text page/${part})
  string(APPEND report_script "${text}")
endforeach()
memtune_read(report_style page/style.css)
memtune_read(report_page page/page.html)
string(CONFIGURE "${report_page}" report_page @ONLY)
file(CONFIGURE OUTPUT generated/report_page.inc CONTENT "R\"html(@report_page@)html\"\n" @ONLY)
target_include_directories(memtune_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
