/** React comes as a classic script; this makes it importable. */
export const { Fragment, memo, useCallback, useEffect, useId, useMemo, useRef, useState } = React;
export const h = React.createElement;
