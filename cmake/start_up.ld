/* Every start runs the function that describes each processor. Together, they leave the code of those that a flow does
   not use out of memory. */
SECTIONS {
  .text.start_up : { *(.text._ZN6sluice*_specEv .text._ZN6sluice*[pP]ropert* .text._ZN6sluice*_specs*) }
} INSERT BEFORE .text;
