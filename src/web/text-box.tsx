import { type ComponentProps, type ReactNode, useEffect, useId, useRef } from "react";

interface Props extends ComponentProps<"textarea"> {
  label: string;
  focused?: boolean;
  onText(text: string): void;
}

/** A box in a form, which Ctrl+Enter or ⌘+Enter submits. */
export function TextBox({ label, focused, onText, ...rest }: Props): ReactNode {
  const id = useId();
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    if (focused) box.current?.focus();
  }, [focused]);
  return (
    <div>
      <label htmlFor={id}>{label}</label>
      <textarea
        id={id}
        ref={box}
        rows={3}
        onChange={({ target }) => onText(target.value)}
        onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
          if (key !== "Enter" || !(ctrlKey || metaKey)) return;
          currentTarget.form?.querySelector<HTMLButtonElement>("[type=submit]")?.click();
        }}
        {...rest}
      />
    </div>
  );
}
